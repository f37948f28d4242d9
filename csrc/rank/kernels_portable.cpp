// Plain loops for any CPU. They also define what the SIMD kernels must compute.
#include <algorithm>
#include <bit>

#include "rank/kernels.h"

namespace rankledger {
namespace {

int16_t scale(int a, int b) { return static_cast<int16_t>((a * b + (1 << 14)) >> 15); }

void find_peaks(const int16_t* values, const int16_t* priors, size_t rows, int16_t* peaks) {
  std::fill_n(peaks, rows / kGroupRows, kHidden);
  for (size_t row = 0; row < rows; ++row) {
    int16_t& peak = peaks[row / kBlockRows * kBlockGroups + row % kBlockGroups];
    if (priors[row] != kHidden) peak = std::max(peak, values[row]);
  }
}

void scan(const ScanPlan& plan, const Codes& codes, int16_t gain, int16_t base, int16_t* cosines,
          int16_t* peaks) {
  uint8_t counts[kBlockRows] = {};
  for (size_t i = 0; i < plan.heavy + plan.light; ++i) {
    const uint8_t* plane = codes.planes + plan.planes[i].offset;
    const auto flip = static_cast<uint8_t>(plan.planes[i].flip);
    const uint8_t weight = i < plan.heavy ? 2 : 1;
    for (size_t bit = 0; bit < 8; ++bit) {
      for (size_t byte = 0; byte < kPlaneBytes; ++byte) {
        counts[bit * kPlaneBytes + byte] += ((plane[byte] ^ flip) >> bit & 1) != 0 ? weight : 0;
      }
    }
  }
  for (size_t row = 0; row < kBlockRows; ++row) {
    const int agreement = (2 * counts[row] - plan.total) * 64;
    cosines[row] = static_cast<int16_t>(scale(agreement, scale(codes.spreads[row], gain)) + base);
  }
  find_peaks(cosines, codes.priors, kBlockRows, peaks);
}

int32_t dot(const int16_t* query, const int8_t* row, size_t dim) {
  int32_t sum = 0;
  for (size_t i = 0; i < dim; ++i) sum += query[i] * row[i];
  return sum;
}

void dots(const int16_t* query, const int8_t* const* rows, size_t count, size_t dim,
          int32_t* products) {
  for (size_t i = 0; i < count; ++i) products[i] = dot(query, rows[i], dim);
}

int16_t best_tally(const uint32_t* tallies, const int16_t* priors, size_t rows) {
  uint32_t best = 0;
  for (size_t row = 0; row < rows; ++row) {
    best = std::max(best, priors[row] == kHidden ? 0 : tallies[row] & kTallyScore);
  }
  return static_cast<int16_t>(best);
}

void blend(const Blend& blend, const int16_t* cosines, const uint32_t* tallies,
           const int16_t* priors, size_t rows, int16_t* scores, int16_t* peaks) {
  const auto match = [&](size_t row) {
    if (row >= rows || priors[row] == kHidden) return 0;
    return scale(cosines[row], blend.cosine) +
           scale(static_cast<int>(tallies[row] & kTallyScore), blend.lexical);
  };
  for (size_t row = 0; row < rows; ++row) {
    int own = (priors[row] >> kPriorShift) + match(row);
    own += (tallies[row] & kTallyFlag) != 0 ? blend.flag : 0;
    for (const auto& tag : blend.tags) own += (priors[row] & tag.any) != 0 ? tag.gain : 0;
    const int around = scale(match(row - 1) + match(row + 1), blend.neighbours);
    scores[row] = priors[row] == kHidden ? kHidden : static_cast<int16_t>(own + around);
  }
  find_peaks(scores, priors, rows, peaks);
}

void fold(const int16_t* values, size_t size, size_t lanes, int16_t* highest) {
  std::fill_n(highest, lanes, kHidden);
  for (size_t i = 0; i < size; ++i) highest[i % lanes] = std::max(highest[i % lanes], values[i]);
}

int16_t bar(const int16_t* values, size_t size, size_t count) {
  int bar = kHidden;
  for (int step = 1 << 15; step != 0; step >>= 1) {
    const auto reaches = [&](int16_t value) { return value >= bar + step; };
    if (static_cast<size_t>(std::count_if(values, values + size, reaches)) >= count) bar += step;
  }
  return static_cast<int16_t>(std::max(bar, kHidden + 1));
}

size_t reaching(const int16_t* values, size_t size, int16_t bar, uint32_t* places) {
  size_t found = 0;
  for (size_t i = 0; i < size; ++i) {
    if (values[i] >= bar) places[found++] = static_cast<uint32_t>(i);
  }
  return found;
}

uint32_t nearest(const AskedCodes& asked, const uint64_t* codes, const uint16_t* words,
                 size_t count, int16_t bar, uint8_t* most) {
  uint32_t above = 0;
  for (size_t word = 0; word < kAskedWords; ++word) {
    most[word] = 0;
    for (size_t i = 0; i < count; ++i) {
      uint8_t bits = 0;
      for (size_t part = 0; part < kCodeParts; ++part)
        bits += std::popcount(~asked[part][word] ^ codes[words[i] * kCodeParts + part]);
      most[word] = std::max(most[word], bits);
      above |= bits > bar ? 1U << i : 0;
    }
  }
  return above;
}

}  // namespace

extern constexpr Kernels kPortableKernels = {"portable", scan, dot, dots,     best_tally,
                                             blend,      fold, bar, reaching, nearest};

}  // namespace rankledger
