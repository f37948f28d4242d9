// BM25, with a passage's length and a term's count packed into the one byte of a posting.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace rankledger {

inline constexpr float kBm25Saturation = 1.2F;    // k1
inline constexpr float kBm25LengthShare = 0.75F;  // b

// A shape has the count less one in its low three bits, and a class of the length above them.
inline constexpr uint8_t kShapeCount = 7;
inline constexpr float kLengthClassesPerLog = 5.5F;

inline uint8_t shape_of_length(size_t terms) {
  const float length_class = std::log1p(static_cast<float>(terms)) * kLengthClassesPerLog;
  return static_cast<uint8_t>(std::min<long>(31, std::lround(length_class)) << 3);
}

inline uint8_t with_one_more(uint8_t shape) {
  return (shape & kShapeCount) == kShapeCount ? shape : shape + 1;
}

inline float inverse_frequency(size_t rows_with_term, size_t rows) {
  const auto holding = static_cast<float>(rows_with_term);
  return std::log1p((static_cast<float>(rows) - holding + 0.5F) / (holding + 0.5F));
}

// What a posting of each shape adds, as a share of the most that its term can add, in 65536ths.
using Impacts = std::array<uint16_t, 256>;

inline Impacts impacts_at(float mean_length) {
  Impacts impacts{};
  for (size_t length_class = 0; length_class < 32; ++length_class) {
    const float length = std::expm1(static_cast<float>(length_class) / kLengthClassesPerLog);
    const float damping =
        kBm25Saturation * (1 - kBm25LengthShare + kBm25LengthShare * length / mean_length);
    for (size_t more = 0; more <= kShapeCount; ++more) {
      const auto count = static_cast<float>(more + 1);
      impacts[length_class << 3 | more] = static_cast<uint16_t>(65535 * count / (count + damping));
    }
  }
  return impacts;
}

}  // namespace rankledger
