// The term of a single word: folding, stemming and stop words.
#pragma once

#include <cstdint>
#include <string_view>

#include "text/terms.h"
#include "text/tokens.h"

namespace rankledger {

// The term of these exact bytes, but for ASCII case.
Term literal_term(std::string_view text);

// The few kinds of English word that ranking takes note of.
enum class WordClass : uint8_t {
  kOther,
  kSelf,      // I, my
  kReader,    // you, your
  kNumber,    // three, twice
  kTime,      // yesterday, March
  kUnit,      // day, month
  kMeasure,   // long, date: after an asking word, these ask for a time as units do
  kAsking,    // how, many, which
  kWhen,      // when
  kWho,       // who, where
  kChanging,  // edit, remove
  kHabitual,  // always, prefer
  kAside,     // FYI, incidentally
  kIdiom,     // way, record: they mark an aside only in their phrases
  kTelling,   // mention, discuss
  kFailing,   // failed, crashed
  kFault,     // error: code that works has these words too
};

struct Word {
  Term term;
  bool is_stop_word;
  WordClass word_class;
};

// Folds and stems a run of letters and digits.
Word look_up_word(std::string_view word, uint64_t spelling_hash);
inline Word look_up_word(std::string_view word) {
  return look_up_word(word, hash_of_spelling(word));
}
inline Word look_up_word(const Token& token) { return look_up_word(token.text, token.hash); }

}  // namespace rankledger
