// The term of a single word: folding, stemming and stop words.
#pragma once

#include <string_view>

#include "text/terms.h"

namespace rankledger {

// The term of these exact bytes, but for ASCII case.
Term literal_term(std::string_view text);

struct Word {
  Term term;
  bool is_stop_word;
};

// Folds and stems a run of letters and digits.
Word look_up_word(std::string_view word);

}  // namespace rankledger
