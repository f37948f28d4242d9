#include "embed/vocabulary.h"

#include <algorithm>
#include <bit>
#include <span>

#include "embed/lines.h"
#include "hash.h"

namespace rankledger {
namespace {

constexpr std::string_view kContinues = "##";
// BERT gives up on a longer word.
constexpr size_t kLongestWord = 100;  // in characters
constexpr size_t kLongestWordBytes = 4 * kLongestWord;
constexpr uint32_t kPieceBits = 20;
constexpr uint64_t kPieceMask = (1U << kPieceBits) - 1;
constexpr size_t kWordsAtOnce = 32;

// A byte at a time, so that one pass gives the hash of each of a word's beginnings.
uint64_t extend(uint64_t hash, char byte) {
  return (hash + static_cast<uint8_t>(byte) + 1) * kHashMultiplier;
}

uint64_t hash_of_piece(std::string_view text) {
  uint64_t hash = 0;
  for (const char byte : text) hash = extend(hash, byte);
  return hash;
}

// A product's high bits are its best.
uint64_t home_of(uint64_t hash) { return hash >> 40U; }
uint64_t tag_of(uint64_t hash) { return hash << kPieceBits; }

bool is_too_long(std::string_view word) {
  const auto starts_character = [](char byte) { return (static_cast<uint8_t>(byte) >> 6U) != 2; };
  return word.size() > kLongestWord &&
         (word.size() > kLongestWordBytes ||
          static_cast<size_t>(std::ranges::count_if(word, starts_character)) > kLongestWord);
}

}  // namespace

Vocabulary::Vocabulary(std::string_view lines) {
  const std::vector<std::string_view> texts = lines_of(lines);
  require_sound_table(texts.size() < kPieceMask);
  const auto is_later_part = [](std::string_view text) { return text.starts_with(kContinues); };
  const auto continuing = static_cast<size_t>(std::ranges::count_if(texts, is_later_part));
  starting_.slots.resize(std::bit_ceil(2 * (texts.size() - continuing) + 1));
  continuing_.slots.resize(std::bit_ceil(4 * continuing + 1));  // Most look-ups here fail.
  for (Pieces* among : {&starting_, &continuing_}) among->mask = among->slots.size() - 1;

  for (std::string_view text : texts) {
    const bool is_later = is_later_part(text);
    continues_.push_back(is_later);
    Pieces& among = is_later ? continuing_ : starting_;
    if (is_later) text.remove_prefix(kContinues.size());
    among.longest = std::max(among.longest, text.size());
    const uint64_t hash = hash_of_piece(text);
    uint64_t slot = home_of(hash);
    while (among.slots[slot & among.mask] != 0) ++slot;
    among.slots[slot & among.mask] = tag_of(hash) | continues_.size();
  }
}

inline std::optional<Piece> Vocabulary::Pieces::find(uint64_t hash) const {
  for (uint64_t slot = home_of(hash);; ++slot) {
    const uint64_t held = slots[slot & mask];
    if (held == 0) return std::nullopt;
    if ((held & ~kPieceMask) == tag_of(hash)) return static_cast<Piece>((held & kPieceMask) - 1);
  }
}

void Vocabulary::cut_word(std::string_view word, std::vector<Piece>& pieces) const {
  if (is_too_long(word)) return;
  const size_t before = pieces.size();
  uint64_t hashes[kLongestWordBytes + 1];
  hashes[0] = 0;
  for (const Pieces* among = &starting_; !word.empty(); among = &continuing_) {
    size_t length = std::min(word.size(), among->longest);
    for (size_t i = 0; i < length; ++i) {
      hashes[i + 1] = extend(hashes[i], word[i]);
      __builtin_prefetch(&among->slots[home_of(hashes[i + 1]) & among->mask]);
    }
    std::optional<Piece> piece;
    for (; length != 0; --length) {
      piece = among->find(hashes[length]);
      if (piece) break;
    }
    if (!piece) {
      pieces.resize(before);
      return;
    }
    pieces.push_back(*piece);
    word.remove_prefix(length);
  }
}

// Most words are one piece. Several are hashed before any is looked up, so that the reads overlap.
void Vocabulary::cut(std::string_view words, std::vector<Piece>& pieces) const {
  struct Word {
    size_t begin, size;
    uint64_t hash;
  };
  for (size_t end = 0; end < words.size();) {
    Word found[kWordsAtOnce];
    size_t count = 0;
    for (; count < kWordsAtOnce && end < words.size(); ++end) {
      const size_t begin = end;
      uint64_t hash = 0;
      for (; end < words.size() && words[end] != ' '; ++end) hash = extend(hash, words[end]);
      __builtin_prefetch(&starting_.slots[home_of(hash) & starting_.mask]);
      found[count] = {begin, end - begin, hash};
      count += end != begin ? 1 : 0;
    }
    for (const Word& word : std::span(found, count)) {
      const bool may_be_one = word.size <= std::min(starting_.longest, kLongestWord);
      if (const auto piece = may_be_one ? starting_.find(word.hash) : std::nullopt) {
        pieces.push_back(*piece);
      } else {
        cut_word(words.substr(word.begin, word.size), pieces);
      }
    }
  }
}

}  // namespace rankledger
