#include "text/time_words.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "hash.h"
#include "text/characters.h"

namespace rankledger {
namespace {

// A word as a number: its last eight letters, in lower case.
constexpr uint64_t with_letter(uint64_t word, char letter) {
  return word << 8U | static_cast<uint8_t>(to_lower(letter));
}

constexpr auto kTimeWords = [] {
  constexpr auto kSpelled = std::to_array<std::string_view>(
      {"yesterday", "today",     "tonight",   "ago",      "last",     "past",     "previous",
       "first",     "latest",    "newest",    "earliest", "oldest",   "recent",   "recently",
       "morning",   "afternoon", "evening",   "week",     "weekend",  "month",    "year",
       "monday",    "tuesday",   "wednesday", "thursday", "friday",   "saturday", "sunday",
       "january",   "february",  "march",     "april",    "may",      "june",     "july",
       "august",    "september", "october",   "november", "december", "jan",      "feb",
       "mar",       "apr",       "jun",       "jul",      "aug",      "sep",      "sept",
       "oct",       "nov",       "dec"});
  std::array<uint64_t, kSpelled.size()> words{};
  for (size_t i = 0; i < words.size(); ++i) {
    for (const char letter : kSpelled[i]) words[i] = with_letter(words[i], letter);
  }
  std::ranges::sort(words);
  return words;
}();

// Most words miss in this filter, which spares the search its mispredicted branches.
constexpr size_t place_in_filter(uint64_t word) { return word * kHashMultiplier >> 54U; }
constexpr auto kFilter = [] {
  std::array<bool, 1024> filter{};
  for (const uint64_t word : kTimeWords) filter[place_in_filter(word)] = true;
  return filter;
}();

// A year, a date in figures, or an ordinal.
bool starts_date(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  if (digits == 4) return text.starts_with("19") || text.starts_with("20");
  const std::string_view rest = text.substr(digits);
  if (digits > 2 || rest.size() < 2) return false;
  return is_letter(rest[0]) ||
         (is_digit(rest[1]) && (rest[0] == '/' || rest[0] == '.' || rest[0] == '-'));
}

}  // namespace

bool may_name_time(std::string_view subgoal) {
  for (size_t i = 0; i < subgoal.size(); ++i) {
    if (is_digit(subgoal[i]) && starts_date(subgoal.substr(i))) return true;
    uint64_t word = 0;
    for (; i < subgoal.size() && is_alphanumeric(subgoal[i]); ++i)
      word = with_letter(word, subgoal[i]);
    if (kFilter[place_in_filter(word)] && std::ranges::binary_search(kTimeWords, word)) return true;
  }
  return false;
}

}  // namespace rankledger
