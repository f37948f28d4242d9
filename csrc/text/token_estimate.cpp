#include "text/token_estimate.h"

#include <array>
#include <atomic>
#include <cstdint>

#include "hash.h"
#include "text/characters.h"

namespace rankledger {
namespace {

// Taking the longest piece each time can beat a tokenizer, which merges by rank, by a few percent.
constexpr size_t kPiecesPerExtraToken = 24;

constexpr char kEndOfPiece = '|';
// NOLINTNEXTLINE(*-avoid-c-arrays): the generated file decides the size.
constexpr std::string_view kPieceLines[] = {
#include "text/token_pieces.inc"
};

// A trie in a hash table. A node is the slot that holds the edge to it.
class Pieces {
 public:
  Pieces() noexcept {
    uint32_t node = kRoot;
    for (const std::string_view line : kPieceLines) {
      for (const char c : line) {
        if (c == kEndOfPiece) {
          slots_[node] |= kEndsPiece;
          node = kRoot;
        } else {
          const uint32_t edge = edge_from(node, c);
          node = slot_of(edge);
          slots_[node] |= edge;
        }
      }
    }
  }

  // The size of the longest piece that the text starts with, or 1.
  [[nodiscard]] size_t longest(std::string_view text) const {
    size_t size = 1;
    uint32_t node = kRoot;
    for (size_t i = 0; i < text.size(); ++i) {
      node = slot_of(edge_from(node, text[i]));
      if (slots_[node] == 0) break;
      if ((slots_[node] & kEndsPiece) != 0) size = i + 1;
    }
    return size;
  }

 private:
  static constexpr uint32_t kBits = 16;  // The pieces fill about half of the slots.
  static constexpr uint32_t kSlots = 1U << kBits;
  static constexpr uint32_t kRoot = kSlots;
  static constexpr uint32_t kEndsPiece = 1U << 31U;

  // Never 0, which marks a free slot.
  static uint32_t edge_from(uint32_t node, char c) {
    return (node + 1) << 8U | static_cast<uint8_t>(c);
  }

  // The slot that holds the edge, or the free one that would.
  [[nodiscard]] uint32_t slot_of(uint32_t edge) const {
    uint32_t slot = edge * 0x9E3779B1U >> (32 - kBits);
    while (slots_[slot] != 0 && (slots_[slot] & ~kEndsPiece) != edge) slot = (slot + 1) % kSlots;
    return slot;
  }

  std::array<uint32_t, kSlots> slots_{};
};

// Built as the library loads: a fork during a first use would leave the child a guard that is held.
const Pieces kPieces;

// A word's hash, with its count of pieces in the lowest byte. Threads share them without a lock.
constexpr unsigned kKnownWordBits = 13;
constexpr uint64_t kCountOfWord = 0xFF;
std::array<std::atomic<uint64_t>, size_t{1} << kKnownWordBits> known_words;

// No piece goes on past the end of a word, so a word always has the same number of them.
size_t take_word(std::string_view& text) {
  uint64_t hash = 0;
  size_t size = 0;
  for (; size == 0 || (size < text.size() && is_letter(text[size])); ++size) {
    hash = (hash + static_cast<uint8_t>(text[size])) * kHashMultiplier;
  }
  std::string_view word = text.substr(0, size);
  text.remove_prefix(size);
  std::atomic<uint64_t>& slot = known_words[hash >> (64 - kKnownWordBits)];
  const uint64_t known = slot.load(std::memory_order_relaxed);
  if ((known ^ hash) <= kCountOfWord && known != 0) return known & kCountOfWord;
  size_t pieces = 0;
  for (; !word.empty(); ++pieces) word.remove_prefix(kPieces.longest(word));
  if (pieces <= kCountOfWord)
    slot.store((hash & ~kCountOfWord) | pieces, std::memory_order_relaxed);
  return pieces;
}

}  // namespace

size_t estimate_tokens(std::string_view utf8) {
  size_t pieces = 0;
  while (!utf8.empty()) {
    if (is_letter(utf8[utf8.size() > 1 && utf8[0] == ' ' ? 1 : 0])) {
      pieces += take_word(utf8);
    } else {
      ++pieces;
      utf8.remove_prefix(is_digit(utf8[0]) || !is_ascii(utf8[0]) ? 1 : kPieces.longest(utf8));
    }
  }
  return pieces + pieces / kPiecesPerExtraToken;
}

}  // namespace rankledger
