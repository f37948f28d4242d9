// BM25, with a passage's length and a term's count packed into the one byte of a posting.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace rankledger {

inline constexpr float kBm25Saturation = 1.2F;    // k1
inline constexpr float kBm25LengthShare = 0.75F;  // b

// What a term gains by standing in its entry's opening, as a share of the most that repeats give
// it.
inline constexpr float kOpeningGain = 0.4F;

// A shape has the count less one in its low two bits, then a bit for a term of the opening, then a
// class of the length.
inline constexpr uint8_t kShapeCount = 3;
inline constexpr uint8_t kShapeOpens = 4;
inline constexpr float kLengthClassesPerLog = 5.5F;

inline uint8_t shape_of_length(size_t terms) {
  const float length_class = std::log1p(static_cast<float>(terms)) * kLengthClassesPerLog;
  return static_cast<uint8_t>(std::min<long>(31, std::lround(length_class)) << 3);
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
      const float share = count / (count + damping);
      const size_t shape = length_class << 3 | more;
      impacts[shape] = static_cast<uint16_t>(65535 / (1 + kOpeningGain) * share);
      impacts[shape | kShapeOpens] =
          static_cast<uint16_t>(65535 / (1 + kOpeningGain) * (share + kOpeningGain));
    }
  }
  return impacts;
}

}  // namespace rankledger
