// Lists of ids as the file holds them: a JSON array, or NULL for none.
#pragma once

#include <charconv>

#include "entry.h"

namespace rankledger {

inline std::optional<std::string> encode_ids(const std::vector<Id>& ids) {
  if (ids.empty()) return std::nullopt;
  std::string text;
  for (const Id id : ids) text += (text.empty() ? "[" : ",") + std::to_string(id);
  return text + "]";
}

inline std::vector<Id> decode_ids(std::string_view text) {
  std::vector<Id> ids;
  const char* const end = text.data() + text.size();
  for (const char* separator = text.data(); end - separator > 1;) {
    separator = std::from_chars(separator + 1, end, ids.emplace_back()).ptr;
  }
  return ids;
}

}  // namespace rankledger
