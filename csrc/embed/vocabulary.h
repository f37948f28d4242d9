// WordPiece: cuts each word into the longest pieces that a vocabulary has.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cache_slot.h"

namespace rankledger {

// A piece's line in the vocabulary.
using Piece = uint32_t;

class Vocabulary {
 public:
  // A piece on each line. One that continues a word starts with "##".
  explicit Vocabulary(std::string_view lines);

  // Appends the pieces of words that spaces part. A word that cannot be spelt adds none.
  void cut(std::string_view words, std::vector<Piece>& pieces) const;
  [[nodiscard]] size_t size() const { return continues_.size(); }
  // Whether it is the later part of a word.
  [[nodiscard]] bool continues(Piece piece) const { return continues_[piece]; }

 private:
  // The pieces that start a word and those that continue one are looked up apart.
  struct Pieces {
    std::vector<uint64_t> slots;  // open addressing: most bits of the hash, and the piece plus one
    size_t longest = 0;           // in bytes
    uint64_t mask = 0;

    // Equal hashes are taken for equal texts, which spares two reads from memory.
    [[nodiscard]] std::optional<Piece> find(uint64_t hash) const;
  };

  void cut_word(std::string_view word, std::vector<Piece>& pieces) const;

  std::vector<bool> continues_;
  Pieces starting_, continuing_;
  mutable std::vector<CacheSlot> known_;  // the pieces of short words that were cut lately
};

}  // namespace rankledger
