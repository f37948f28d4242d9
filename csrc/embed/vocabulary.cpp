#include "embed/vocabulary.h"

#include <algorithm>
#include <bit>
#include <span>

#include "embed/lines.h"
#include "hash.h"
#include "text/spelling.h"

namespace rankledger {
namespace {

constexpr std::string_view kContinues = "##";
// BERT gives up on a longer word.
constexpr size_t kLongestWord = 100;  // in characters
constexpr size_t kLongestWordBytes = 4 * kLongestWord;
constexpr uint32_t kPieceBits = 20;
constexpr uint64_t kPieceMask = (1U << kPieceBits) - 1;
constexpr size_t kWordsAtOnce = 64;
constexpr unsigned kKnownBits = 14;
constexpr size_t kMostKnownPieces = 3;  // Their count fits in the bits above them.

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

void keep_pieces(CacheSlot& slot, uint64_t hash, std::span<const Piece> cut) {
  if (cut.size() > kMostKnownPieces) return;
  uint64_t packed = uint64_t{cut.size()} << kMostKnownPieces * kPieceBits;
  for (size_t i = 0; i < cut.size(); ++i) packed |= uint64_t{cut[i]} << i * kPieceBits;
  slot.keep(hash, packed);
}

// Writes where the first words begin and end, in turn, and returns how many words those are.
size_t find_words(std::string_view words, std::span<uint32_t> edges) {
  size_t found = 0;
  uint32_t was_inside = 0;
  for (size_t first = 0; first <= words.size() && found < 2 * kWordsAtOnce;
       first += sizeof(Sixteen)) {
    const size_t size = std::min(sizeof(Sixteen), words.size() - first);
    const uint32_t inside = bits_of_lanes(sixteen_at(words, first) != ' ') & ((1U << size) - 1);
    uint32_t changes = (inside ^ (inside << 1U | was_inside)) & 0xFFFFU;
    was_inside = inside >> 15U;
    const size_t total = found + std::popcount(changes);
    // Eight at a time, whether they are there or not, so that the branch is seldom mispredicted.
    for (; found < total; found += 8) {
      for (size_t i = 0; i < 8; ++i, changes &= changes - 1) {
        edges[found + i] = static_cast<uint32_t>(first + std::countr_zero(changes | 1U << 16U));
      }
    }
    found = total;
  }
  return found / 2;
}

}  // namespace

Vocabulary::Vocabulary(std::string_view lines) : known_(size_t{1} << kKnownBits) {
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

// Each step is taken for many words before the next, so that none waits for the word before it.
void Vocabulary::cut(std::string_view words, std::vector<Piece>& pieces) const {
  for (size_t position = 0; position < words.size();) {
    std::array<uint32_t, 2 * kWordsAtOnce + sizeof(Sixteen)> edges;  // NOLINT(*-member-init)
    const std::string_view rest = words.substr(position);
    const size_t count = find_words(rest, edges);
    if (count == 0) return;
    position += edges[2 * count - 1];

    std::array<uint64_t, edges.size() / 2> hashes;  // NOLINT(*-member-init)
    for (size_t i = 0; i < count; ++i) {
      const size_t size = std::min<size_t>(edges[2 * i + 1] - edges[2 * i], sizeof(Sixteen));
      hashes[i] = hash_of_first(sixteen_at(rest, edges[2 * i]), size) ^ size;
      __builtin_prefetch(&known_[hashes[i] >> (64 - kKnownBits)]);
    }
    size_t used = pieces.size();
    pieces.resize(used + kMostKnownPieces * count);
    for (size_t i = 0; i < count; ++i) {
      const std::string_view word(&rest[edges[2 * i]], edges[2 * i + 1] - edges[2 * i]);
      CacheSlot& slot = known_[hashes[i] >> (64 - kKnownBits)];
      if (const auto packed = slot.find(hashes[i])) [[likely]] {
        for (size_t j = 0; j < kMostKnownPieces; ++j) {
          pieces[used + j] = static_cast<Piece>(*packed >> j * kPieceBits & kPieceMask);
        }
        used += *packed >> kMostKnownPieces * kPieceBits;
        continue;
      }
      pieces.resize(used);
      cut_word(word, pieces);
      if (word.size() < sizeof(Sixteen)) {
        keep_pieces(slot, hashes[i], std::span(pieces).subspan(used));
      }
      used = pieces.size();
      pieces.resize(used + kMostKnownPieces * (count - i));
    }
    pieces.resize(used);
  }
}

}  // namespace rankledger
