#include "text/token_estimate.h"

#include <cstdint>

#include "text/characters.h"

namespace rankledger {
namespace {

constexpr size_t kPiecesPerExtraToken = 24;

class Letters {
 public:
  consteval explicit Letters(std::string_view letters) {
    for (const char letter : letters) bits_ |= 1U << (letter - 'a');
  }
  [[nodiscard]] bool has(char c) const { return is_lower(c) && (bits_ >> (c - 'a') & 1U) != 0; }

 private:
  uint32_t bits_ = 0;
};

constexpr Letters kVowels("aeiou");
constexpr Letters kGlides("hlr");
constexpr Letters kEndings("bcdfghlmnprstwy");

bool is_double_vowel(char first, char second) {
  if (first == 'e' || first == 'o') return Letters("aeou").has(second);
  return (first == 'a' && second == 'i') || (first == 'i' && Letters("eo").has(second));
}

bool is_double_ending(char first, char second) {
  switch (second) {
    case 'd':
    case 'g':
      return Letters("ln").has(first);
    case 't':
      return Letters("clnrs").has(first);
    case 'h':
      return Letters("cst").has(first);
    case 's':
      return Letters("lnrs").has(first);
    default:
      return (first == 'c' && second == 'k') || (first == 'l' && second == 'l');
  }
}

// The size of the first piece: a syllable spelled as in English, a mark or a byte. Any byte-level
// vocabulary has such a piece as one token. Other spellings fall apart, as they do in a tokenizer.
size_t piece_size(std::string_view text) {
  const auto at = [&](size_t i) { return i < text.size() ? text[i] : '\0'; };
  const size_t begin = text[0] == ' ' ? 1 : 0;
  const char first = at(begin);
  const size_t alone = first > ' ' && first <= '~' && !is_digit(first) ? begin + 1 : 1;
  if (!is_lower(first) && !is_upper(first)) return alone;

  size_t end = begin + (kVowels.has(first) || first == 'y' ? 0 : 1);
  if (end > begin && kGlides.has(at(end))) ++end;
  if (!kVowels.has(at(end)) && at(end) != 'y') return alone;
  end += is_double_vowel(at(end), at(end + 1)) ? 2 : 1;
  if (!kEndings.has(at(end))) return kVowels.has(at(end)) ? alone : end;
  end += is_double_ending(at(end), at(end + 1)) ? 2 : 1;
  const bool silent_e = at(end) == 'e' && !is_alphanumeric(at(end + 1)) && is_ascii(at(end + 1));
  return end + (silent_e ? 1 : 0);
}

}  // namespace

size_t estimate_tokens(std::string_view utf8) {
  size_t pieces = 0;
  for (; !utf8.empty(); ++pieces) utf8.remove_prefix(piece_size(utf8));
  return pieces + pieces / kPiecesPerExtraToken;
}

}  // namespace rankledger
