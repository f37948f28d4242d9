// Where a text stands: whether it changes, corrects or settles something, or only talks about it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "text/tokens.h"

namespace rankledger {

enum Stance : uint8_t {
  kChanges,    // "Ditched black, ruff formats everything"
  kCorrects,   // "That figure was overstated"
  kSettles,    // "We're going with Postgres"; "what did we decide?"
  kTentative,  // "Maybe we should cache it", and all that talks
  kTalks,      // "Dana suggested Redis"; "what was proposed?"
  kStates,     // "Logs are kept for a week", unlike "The logs were noisy today"
  kLooksBack,  // "where did I use to live?"
  kAsksEvent,  // "why did the build fail?", unlike "how do we build?"
};
inline constexpr size_t kStanceCount = kAsksEvent + 1;

// Log odds of one, as stances and the lexicon hold them.
inline constexpr float kOddsUnit = 8;

// Plain bytes, saved with the index. So a new lexicon needs a new index version.
struct Stances {
  std::array<int8_t, kStanceCount> units = {INT8_MIN, INT8_MIN, INT8_MIN, INT8_MIN,
                                            INT8_MIN, INT8_MIN, INT8_MIN, INT8_MIN};

  [[nodiscard]] float odds(Stance stance) const {
    return static_cast<float>(units[stance]) / kOddsUnit;
  }
  [[nodiscard]] bool has(Stance stance) const { return units[stance] > 0; }
};

// A linear model on English words and pairs of words, which bench/revisions.py fits. A long text is
// read a few sentences at a time, and has the strongest stances of its parts.
class StanceReader {
 public:
  StanceReader();
  void read(const Token& token);
  Stances finish();

 private:
  void add_symbol(uint64_t symbol);
  void add(const std::array<int8_t, kStanceCount>& weights);
  void end_part();

  Stances strongest_;
  std::array<int32_t, kStanceCount> sums_{};
  uint64_t previous_ = 0;
  size_t words_ = 0;  // in this part
  size_t sentence_words_ = 0;
};

Stances stances_of(std::string_view text);

}  // namespace rankledger
