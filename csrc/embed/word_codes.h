// A table's rows in brief, to tell which single words are near each other.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "embed/vocabulary.h"

namespace rankledger {

// The heaviest distinct pieces of a text, in its order. Plain bytes, saved with the index.
struct KeyWords {
  std::array<uint16_t, 23> pieces{};
  uint16_t count = 0;

  [[nodiscard]] std::span<const uint16_t> held() const { return {pieces.data(), count}; }
};

class WordCodes {
 public:
  // The signs of a row.
  using Code = std::array<uint64_t, 2>;
  static constexpr int kBits = 128;

  WordCodes() = default;
  // It stays empty for a table of another width, or with too many pieces.
  WordCodes(std::span<const int8_t> rows, std::span<const float> scales);

  [[nodiscard]] KeyWords key_words(std::span<const Piece> pieces, size_t most) const;
  [[nodiscard]] std::span<const Code> codes() const { return codes_; }
  // The length of its row, which is greater for a word that says more.
  [[nodiscard]] float weight(uint16_t piece) const { return weights_[piece]; }

 private:
  std::vector<Code> codes_;
  std::vector<uint16_t> weights_;  // 0 for a piece that is too light to be a key word
};

}  // namespace rankledger
