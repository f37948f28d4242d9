// Tells which of some short ASCII strings a text holds, in any case, by one pass over it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "error.h"
#include "text/characters.h"

namespace rankledger {

class Needles {
 public:
  explicit Needles(std::vector<std::string> needles) : needles_(std::move(needles)) {
    const auto is_short = [](const std::string& needle) { return needle.size() < kOpening; };
    if (needles_.size() > kMost || std::ranges::any_of(needles_, is_short)) {
      throw Error(Fault::kInput, "up to 64 needles, of 3 characters or more, can be sought");
    }
    for (size_t i = 0; i < needles_.size(); ++i) {
      std::ranges::transform(needles_[i], needles_[i].begin(), to_lower);
      for (size_t place = 0; place < kOpening; ++place) {
        for (size_t byte = 0; byte < openings_[place].size(); ++byte) {
          if (folded(byte) == needles_[i][place]) openings_[place][byte] |= uint64_t{1} << i;
        }
      }
    }
  }

  // A bit for each that it holds. A character is a byte of UTF-8, or a whole code point.
  template <class Character>
  [[nodiscard]] uint64_t found_in(std::span<const Character> text) const {
    uint64_t found = 0;
    const auto with = [&](size_t place, size_t at) {
      return openings_[place][static_cast<uint8_t>(text[at + place])];
    };
    for (size_t at = 0; at + kOpening <= text.size(); ++at) {
      for (uint64_t begun = with(0, at) & with(1, at) & with(2, at) & ~found; begun != 0;
           begun &= begun - 1) {
        const std::string& needle = needles_[std::countr_zero(begun)];
        const auto here = text.subspan(at, std::min(needle.size(), text.size() - at));
        if (std::ranges::equal(here, needle, {}, folded)) found |= begun & -begun;
      }
    }
    return found;
  }

 private:
  static constexpr size_t kMost = 64;
  static constexpr size_t kOpening = 3;

  static char folded(size_t code) { return code < 0x80 ? to_lower(static_cast<char>(code)) : '\0'; }

  std::vector<std::string> needles_;
  // For each place and byte, a bit for each needle that has it there.
  std::array<std::array<uint64_t, 256>, kOpening> openings_{};
};

}  // namespace rankledger
