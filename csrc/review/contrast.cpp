#include "review/contrast.h"

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

#include "text/tokens.h"
#include "text/words.h"

namespace rankledger {
namespace {

constexpr size_t kMostWordsContrasted = 40;

struct PlacedWord {
  Token token;
  Word word;

  [[nodiscard]] bool is(std::initializer_list<std::string_view> spellings) const {
    return std::ranges::find(spellings, token.text) != spellings.end();
  }
  [[nodiscard]] bool is_among(std::span<const QueryTerm> asked) const {
    return std::ranges::find(asked, word.term, &QueryTerm::term) != asked.end();
  }
  [[nodiscard]] bool is_number() const {
    return token.has_digit || word.word_class == WordClass::kNumber;
  }
};

class Sentence {
 public:
  explicit Sentence(std::string_view text) {
    words_.reserve(kMostWordsContrasted);
    for_each_token(text, [&](const Token& token) {
      words_.push_back({token, look_up_word(token)});
      return words_.size() < kMostWordsContrasted;
    });
  }

  [[nodiscard]] std::span<const PlacedWord> words() const { return words_; }
  [[nodiscard]] bool has(const PlacedWord& other) const {
    return std::ranges::any_of(words_,
                               [&](const auto& own) { return own.word.term == other.word.term; });
  }
  [[nodiscard]] bool has_speaker() const {
    return std::ranges::any_of(
        words_, [](const PlacedWord& own) { return own.is({"I", "i", "me", "We", "we", "us"}); });
  }

 private:
  std::vector<PlacedWord> words_;
};

// Whether the two words stand before the same noun, or after the same "port of".
bool in_one_place(std::span<const PlacedWord> a, size_t i, std::span<const PlacedWord> b,
                  size_t j) {
  if (i + 1 < a.size() && j + 1 < b.size() && !a[i + 1].word.is_stop_word &&
      a[i + 1].word.term == b[j + 1].word.term) {
    return true;
  }
  if (i == 0 || j == 0 || !a[i - 1].word.is_stop_word) return false;
  while (i > 0 && j > 0 && a[--i].word.term == b[--j].word.term) {
    if (!a[i].word.is_stop_word) return true;
  }
  return false;
}

bool swaps_an_asked_word(const Sentence& earlier, const Sentence& later,
                         std::span<const QueryTerm> asked) {
  const auto a = earlier.words();
  const auto b = later.words();
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i].word.is_stop_word || later.has(a[i]) || !a[i].is_among(asked)) continue;
    for (size_t j = 0; j < b.size(); ++j) {
      if (!b[j].word.is_stop_word && in_one_place(a, i, b, j) && !earlier.has(b[j])) return true;
    }
  }
  return false;
}

// Whether the word picks one of several things, as in "the read timeout".
bool qualifies(std::span<const PlacedWord> words, size_t i) {
  return words[i - 1].is({"The", "the"}) && !words[i].word.is_stop_word &&
         !words[i + 1].word.is_stop_word && !words[i].token.is_name() &&
         !words[i].token.has_digit && !words[i].is({"new", "old", "current", "default"});
}

}  // namespace

Contrast contrast_of(std::string_view earlier, std::string_view later,
                     std::span<const QueryTerm> asked) {
  const Sentence before(earlier);
  const Sentence after(later);
  Contrast contrast{.swaps_an_asked_word = swaps_an_asked_word(before, after, asked)};
  for (const PlacedWord& word : before.words()) {
    contrast.had_a_name |= word.token.is_name();
    contrast.drops_a_number |= word.is_number() && !after.has(word) && !word.is_among(asked);
  }
  bool is_first = true;
  for (const PlacedWord& word : after.words()) {
    if (word.word.is_stop_word && !word.token.is_name()) continue;
    const bool is_new = !before.has(word);
    contrast.adds_a_number |= is_new && word.is_number();
    contrast.adds_a_name |= is_new && word.token.is_name() && !word.token.has_digit;
    contrast.new_words_at_end = is_new ? contrast.new_words_at_end + 1 : 0;
    if (std::exchange(is_first, false) && !is_new) {
      (word.is_among(asked) ? contrast.opens_with_subject : contrast.opens_with_value) = true;
    }
  }
  const auto words = after.words();
  contrast.has_other_subject =
      words.size() > 1 && !before.has(words[1]) &&
      words[0].is({"The", "the", "My", "my", "Our", "our", "His", "Her", "Their"});
  contrast.leaves_the_speaker =
      contrast.has_other_subject && before.has_speaker() && !after.has_speaker();
  return contrast;
}

bool differ_in_qualifier(std::string_view earlier, std::string_view later,
                         std::span<const QueryTerm> asked) {
  const Sentence before(earlier);
  const Sentence after(later);
  const auto a = before.words();
  const auto b = after.words();
  for (size_t i = 1; i + 1 < a.size(); ++i) {
    if (!qualifies(a, i) || !a[i].is_among(asked) || !a[i + 1].is_among(asked)) continue;
    if (after.has(a[i])) continue;
    for (size_t j = 1; j + 1 < b.size(); ++j) {
      if (qualifies(b, j) && b[j + 1].word.term == a[i + 1].word.term && !before.has(b[j])) {
        return true;
      }
    }
  }
  return false;
}

bool share_only_a_heading(std::string_view earlier, std::string_view later) {
  const size_t end = earlier.find('\n');
  if (end == std::string_view::npos || !later.starts_with(earlier.substr(0, end + 1))) return false;
  const Sentence before(earlier.substr(end));
  const Sentence after(later.substr(end));
  return std::ranges::none_of(before.words(), [&](const PlacedWord& word) {
    return !word.word.is_stop_word && after.has(word);
  });
}

}  // namespace rankledger
