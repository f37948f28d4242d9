// Reads a text word by word as it was written: with stop words and case, and without stems.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "text/spelling.h"

namespace rankledger {

struct Token {
  std::string_view text;
  uint64_t hash = 0;            // of its spelling
  bool opens_sentence = false;  // also after a colon, where a capital marks no name either
  bool opens_clause = false;
  bool has_digit = false;
  char mark = 0;  // one of , ; : ? if it follows at once

  [[nodiscard]] bool is_capitalised() const { return is_upper(text[0]) && text != "I"; }
  [[nodiscard]] bool is_before_colon() const { return mark == ':'; }
  [[nodiscard]] bool is_name() const { return is_capitalised() && !opens_sentence; }
};

// Calls `visit` for each token until it returns false. In unspaced scripts a token is a character.
template <class Visit>
void for_each_token(std::string_view text, Visit visit) {
  Token token{.text = {}, .opens_sentence = true};
  for (size_t position = 0; position < text.size();) {
    const Character next = character_at(text, position);
    if (next.script == Script::kNone) {
      const char mark = text[position];
      position += next.size;
      if (mark == ' ') continue;
      const bool spaced = position == text.size() || text[position] == ' ';
      token.opens_sentence |=
          mark == '\n' || (spaced && (mark == '.' || mark == '!' || mark == '?' || mark == ':'));
      token.opens_clause |= spaced && (mark == ',' || mark == ';');
      continue;
    }
    if (next.script == Script::kSpaced) {
      const WrittenWord word = spelling_at(text, position);
      token.text = word.text;
      token.hash = word.hash;
      token.has_digit = word.has_digit;
    } else {
      token.text = text.substr(position, next.size);
      token.hash = hash_of_spelling(token.text);
    }
    position += token.text.size();
    token.opens_clause |= token.opens_sentence;
    const char after = position < text.size() ? text[position] : ' ';
    token.mark = after == ',' || after == ';' || after == ':' || after == '?' ? after : '\0';
    if (!visit(token)) return;
    token = {};
  }
}

}  // namespace rankledger
