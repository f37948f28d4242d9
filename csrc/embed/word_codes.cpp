#include "embed/word_codes.h"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>
#include <cstring>
#include <numeric>

#include "wide.h"

namespace rankledger {
namespace {

constexpr size_t kMostPieces = size_t{1} << 16;
constexpr float kMeanWeight = 4096;
constexpr float kLightestKeyWord = 0.28F * kMeanWeight;  // "when" is lighter, and "use" is not

RANKLEDGER_WIDE void measure_rows(const int8_t* rows, size_t width, std::span<float> lengths) {
  for (float& length : lengths) {
    int32_t sum = 0;
    for (size_t i = 0; i < width; ++i) sum += int16_t{rows[i]} * int16_t{rows[i]};
    length = std::abs(length) * std::sqrt(static_cast<float>(sum));
    rows += width;
  }
}

// The order of the bits does not matter, so eight bytes give theirs at once.
uint64_t signs_of(const int8_t* values) {
  uint64_t signs = 0;
  for (size_t i = 0; i < 8; ++i) {
    uint64_t bytes = 0;
    std::memcpy(&bytes, values + 8 * i, sizeof bytes);
    signs |= (bytes & 0x8080808080808080) >> i;
  }
  return signs;
}

}  // namespace

WordCodes::WordCodes(std::span<const int8_t> rows, std::span<const float> scales) {
  const size_t width = rows.size() / scales.size();
  if (width != kBits || scales.size() > kMostPieces) return;
  std::vector<float> lengths(scales.begin(), scales.end());
  measure_rows(rows.data(), width, lengths);
  const double total = std::accumulate(lengths.begin(), lengths.end(), 1e-30);
  const double unit = kMeanWeight * static_cast<double>(lengths.size()) / total;
  codes_.reserve(lengths.size());
  weights_.reserve(lengths.size());
  for (size_t i = 0; i < lengths.size(); ++i) {
    const std::array halves = {signs_of(&rows[i * width]), signs_of(&rows[i * width + kBits / 2])};
    codes_.push_back(std::bit_cast<Code>(halves));
    const double weight = std::min<double>(lengths[i] * unit, UINT16_MAX);
    weights_.push_back(weight < kLightestKeyWord ? 0 : static_cast<uint16_t>(weight));
  }
}

KeyWords WordCodes::key_words(std::span<const Piece> pieces, size_t most) const {
  KeyWords words;
  if (codes_.empty()) return words;
  thread_local std::bitset<kMostPieces> this_threads_seen;  // all clear between calls
  thread_local std::vector<uint32_t> this_threads_keys;     // a weight, then its piece
  auto& seen = this_threads_seen;
  auto& keys = this_threads_keys;
  keys.resize(pieces.size());
  size_t count = 0;
  for (const Piece piece : pieces) {
    keys[count] = uint32_t{weights_[piece]} << 16U | piece;
    count += static_cast<size_t>(weights_[piece] != 0) & static_cast<size_t>(!seen[piece]);
    seen[piece] = true;
  }
  for (const Piece piece : pieces) seen[piece] = false;
  words.count = static_cast<uint16_t>(std::min({count, most, words.pieces.size()}));
  std::nth_element(keys.data(), keys.data() + words.count, keys.data() + count, std::greater());
  for (size_t i = 0; i < words.count; ++i) words.pieces[i] = static_cast<uint16_t>(keys[i]);
  return words;
}

}  // namespace rankledger
