#include "text/stance.h"

#include <algorithm>
#include <bit>

#include "hash.h"

namespace rankledger {
namespace {

// A part ends with the sentence that takes it to this many words, so a short note is one part.
constexpr size_t kWordsOfPart = 20;

// The lexicon learnt from short notes. In a sentence that runs on, small weights add up by chance
// ("not sure if I'm doing it correctly"), so each further word counts against a correction.
constexpr size_t kWordsOfPlainSentence = 32;
constexpr int32_t kCostOfFurtherWord = 2;

using StanceWeights = std::array<int8_t, kStanceCount>;

// One symbol, or two with a space between. A symbol is a common word, the shape of any other word,
// a mark, or the start (^) or end ($) of a sentence.
struct Phrase {
  char text[24];
  StanceWeights weights;
};

constexpr Phrase kPhrases[] = {
#include "text/stance_lexicon.inc"
};

constexpr uint64_t pair_of(uint64_t first, uint64_t second) {
  return std::rotl(first, 21) ^ second;
}

// An open-addressed table, sparse enough that most phrases end at their first slot.
class StanceLexicon {
 public:
  StanceLexicon() {
    for (const Phrase& phrase : kPhrases) {
      const std::string_view text = phrase.text;
      const size_t space = text.find(' ');
      const uint64_t key = space == std::string_view::npos
                               ? hash_of_spelling(text)
                               : pair_of(hash_of_spelling(text.substr(0, space)),
                                         hash_of_spelling(text.substr(space + 1)));
      cells_[place_of(key)] = {key, phrase.weights};
    }
  }

  struct Cell {
    uint64_t key = 0;  // 0, with no weights, for a phrase that is not listed
    StanceWeights weights{};
  };
  [[nodiscard]] const Cell& find(uint64_t key) const { return cells_[place_of(key)]; }

 private:
  static constexpr unsigned kBits = 14;
  static_assert(std::size(kPhrases) <= size_t{1} << (kBits - 1));

  [[nodiscard]] size_t place_of(uint64_t key) const {
    size_t place = (key * kHashMultiplier) >> (64 - kBits);
    while (cells_[place].key != 0 && cells_[place].key != key) place = (place + 1) % cells_.size();
    return place;
  }

  std::array<Cell, size_t{1} << kBits> cells_{};
};

const StanceLexicon& stance_lexicon() {
  static const StanceLexicon lexicon;
  return lexicon;
}

consteval uint64_t fixed_symbol(std::string_view text) { return hash_of_spelling(text); }

uint64_t shape_symbol(const Token& token) {
  if (token.has_digit) return fixed_symbol("<9>");
  if (is_upper(token.text[0]) && !token.opens_sentence) return fixed_symbol("<Name>");
  if (token.text.ends_with("ed")) return fixed_symbol("<ed>");
  if (token.text.ends_with("ing")) return fixed_symbol("<ing>");
  return token.text.ends_with('s') ? fixed_symbol("<s>") : fixed_symbol("<word>");
}

}  // namespace

StanceReader::StanceReader() { add(kPhrases[0].weights); }

void StanceReader::read(const Token& token) {
  if (token.opens_sentence) {
    if (words_ >= kWordsOfPart) end_part();
    add_symbol(fixed_symbol("^"));
    sentence_words_ = 0;
  }
  if (++sentence_words_ > kWordsOfPlainSentence) sums_[kCorrects] -= kCostOfFurtherWord;
  const StanceLexicon& lexicon = stance_lexicon();
  const bool is_common = lexicon.find(token.hash).key != 0;
  if (is_common) add(lexicon.find(pair_of(previous_, shape_symbol(token))).weights);
  add_symbol(is_common ? token.hash : shape_symbol(token));
  if (token.mark != 0) add_symbol(hash_of_spelling({token.mark == ';' ? "," : &token.mark, 1}));
  ++words_;
}

Stances StanceReader::finish() {
  if (words_ > 0) end_part();
  return strongest_;
}

void StanceReader::add_symbol(uint64_t symbol) {
  const StanceLexicon& lexicon = stance_lexicon();
  add(lexicon.find(symbol).weights);
  if (previous_ != 0) add(lexicon.find(pair_of(previous_, symbol)).weights);
  previous_ = symbol;
}

void StanceReader::add(const StanceWeights& weights) {
  for (size_t i = 0; i < kStanceCount; ++i) sums_[i] += weights[i];
}

void StanceReader::end_part() {
  add(stance_lexicon().find(pair_of(previous_, fixed_symbol("$"))).weights);
  for (size_t i = 0; i < kStanceCount; ++i) {
    strongest_.units[i] =
        static_cast<int8_t>(std::clamp<int32_t>(sums_[i], strongest_.units[i], INT8_MAX));
  }
  const Stances strongest = strongest_;
  *this = StanceReader();
  strongest_ = strongest;
}

Stances stances_of(std::string_view text) {
  StanceReader reader;
  for_each_token(text, [&](const Token& token) {
    reader.read(token);
    return true;
  });
  return reader.finish();
}

}  // namespace rankledger
