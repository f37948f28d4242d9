#include "embed/word_codes.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <numeric>
#include <utility>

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

// The highest bar that `count` of these distinct keys reach. Counting has no branch to mispredict.
RANKLEDGER_WIDE uint32_t highest_bar(std::span<const uint32_t> keys, size_t count) {
  uint32_t bar = 0;
  for (uint32_t bit = 1U << 31U; bit != 0; bit >>= 1U) {
    uint32_t reached = 0;
    for (const uint32_t key : keys) reached += key >= (bar | bit) ? 1 : 0;
    bar |= reached >= count ? bit : 0;
    if (reached == count) break;
  }
  return bar;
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
    codes_.push_back({signs_of(&rows[i * width]), signs_of(&rows[i * width + kBits / 2])});
    const double weight = std::min<double>(lengths[i] * unit, UINT16_MAX);
    weights_.push_back(weight < kLightestKeyWord ? 0 : static_cast<uint16_t>(weight));
  }
}

KeyWords WordCodes::key_words(std::span<const Piece> pieces, size_t most) const {
  KeyWords words;
  if (codes_.empty()) return words;
  struct Scratch {
    std::array<bool, kMostPieces> seen{};  // all clear between calls
    std::vector<uint32_t> keys;            // a weight, then its piece
  };
  thread_local const auto scratch = std::make_unique<Scratch>();
  scratch->keys.resize(pieces.size());
  bool* const seen = scratch->seen.data();
  uint32_t* const keys = scratch->keys.data();
  size_t heavy = 0;
  for (const Piece piece : pieces) {
    keys[heavy] = uint32_t{weights_[piece]} << 16U | piece;
    heavy += weights_[piece] != 0 ? 1 : 0;
  }
  size_t count = 0;
  for (const uint32_t key : std::span(keys, heavy)) {
    keys[count] = key;
    count += std::exchange(seen[key % kMostPieces], true) ? 0 : 1;
  }
  for (const uint32_t key : std::span(keys, count)) seen[key % kMostPieces] = false;
  most = std::min(most, words.pieces.size());
  const uint32_t bar = count > most ? highest_bar({keys, count}, most) : 0;
  for (size_t i = 0; i < count && words.count < most; ++i) {
    words.pieces[words.count] = static_cast<uint16_t>(keys[i]);
    words.count += keys[i] >= bar ? 1 : 0;
  }
  return words;
}

}  // namespace rankledger
