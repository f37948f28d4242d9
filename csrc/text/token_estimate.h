// Estimates from above how many tokens a language model makes of a text.
#pragma once

#include <cstddef>
#include <string_view>

namespace rankledger {

// One for each syllable, digit and mark, and for each byte outside ASCII, plus a small margin.
size_t estimate_tokens(std::string_view utf8);

}  // namespace rankledger
