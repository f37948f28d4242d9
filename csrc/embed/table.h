// A static embedder: a text's vector is the sum of a row for each of its pieces. Thread-safe.
#pragma once

#include <span>

#include "embed/alphabet.h"
#include "embed/vocabulary.h"
#include "embed/word_codes.h"

namespace rankledger {

class Table {
 public:
  // Takes the bytes that rankledger.embed.packing describes. Throws if they are unsound.
  static Table unpack(std::string_view packed);

  // Not scaled to unit length. It is zero if the table knows none of the words.
  void embed(std::span<const Piece> pieces, std::span<float> vector) const;
  void embed(std::string_view utf8, std::span<float> vector) const {
    embed(pieces_of(utf8), vector);
  }
  // Lasts until this thread's next call.
  [[nodiscard]] std::span<const Piece> pieces_of(std::string_view utf8) const;

  [[nodiscard]] size_t dim() const { return rows_.size() / scales_.size(); }
  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }
  [[nodiscard]] const WordCodes& word_codes() const { return word_codes_; }
  // Differs between tables, so that an index that was saved with one is not loaded with another.
  [[nodiscard]] uint32_t fingerprint() const { return fingerprint_; }

 private:
  Table(Alphabet alphabet, Vocabulary vocabulary)
      : alphabet_(std::move(alphabet)), vocabulary_(std::move(vocabulary)) {}

  Alphabet alphabet_;
  Vocabulary vocabulary_;
  std::vector<float> scales_;
  std::vector<int8_t> rows_;
  WordCodes word_codes_;
  uint32_t fingerprint_ = 0;
};

}  // namespace rankledger
