#include "rank/vectors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "wide.h"

namespace rankledger {
namespace {

constexpr float kQueryLevels = 2047;  // 127 * 2047 * kMaxDim fits an int32
constexpr float kSumUnit = 1 << 22;
// The query's largest components. At 384 dimensions these hold about 85% of its energy.
constexpr size_t kHeavyPlanes = 48;
constexpr size_t kLightPlanes = 96;
// This share of the mean vector is taken out of the query, so that a passage gains less by being
// like all the others.
constexpr float kCentring = 0.3F;
// The share of a match's cosine that survives in signs, for normally distributed components.
constexpr float kSignShare = 0.64F;

// Sums in 16 lanes, which a compiler may vectorise without reordering.
template <class Term>
[[gnu::always_inline]] inline float sum_over(size_t size, const Term& term) {
  float lanes[16] = {};
  size_t i = 0;
  for (; i + 16 <= size; i += 16) {
    for (size_t lane = 0; lane < 16; ++lane) lanes[lane] += term(i + lane);
  }
  for (; i < size; ++i) lanes[0] += term(i);
  for (size_t width = 8; width != 0; width /= 2) {
    for (size_t lane = 0; lane < width; ++lane) lanes[lane] += lanes[lane + width];
  }
  return lanes[0];
}

RANKLEDGER_WIDE float largest_magnitude(std::span<const float> values) {
  int32_t bits = 0;  // Magnitudes order as their bits do, and integers vectorise.
  for (const float value : values) bits = std::max(bits, std::bit_cast<int32_t>(value) & INT32_MAX);
  return std::bit_cast<float>(bits);
}

// Returns the scale that turns the whole numbers back.
template <class Whole>
RANKLEDGER_WIDE float quantise(std::span<const float> values, float levels, Whole* __restrict out) {
  const float largest = largest_magnitude(values);
  const float factor = largest > 1e-20F ? levels / largest : 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const float rounded = values[i] * factor + std::copysign(0.5F, values[i]);
    out[i] = static_cast<Whole>(static_cast<int32_t>(rounded));
  }
  return largest / levels;
}

int16_t to_word(float value) { return static_cast<int16_t>(std::clamp(value, -32767.F, 32767.F)); }

// A spread is at most 2 / sqrt(dim).
float spread_unit(size_t dim) { return 16383 * std::sqrt(static_cast<float>(dim)); }

RANKLEDGER_WIDE void add_row(int32_t* __restrict sum, const int8_t* __restrict values,
                             int16_t factor, size_t size) {
  for (size_t i = 0; i < size; ++i) sum[i] += values[i] * factor;
}

RANKLEDGER_WIDE void add_row(float* __restrict sum, const int8_t* __restrict values, float factor,
                             size_t size) {
  for (size_t i = 0; i < size; ++i) sum[i] += static_cast<float>(values[i]) * factor;
}

// Sets `bit` in the column where own * values is above mean * centre. Returns their distance.
RANKLEDGER_WIDE int32_t code_row(const int8_t* __restrict values, int16_t own,
                                 const int8_t* __restrict centre, int16_t mean, size_t size,
                                 uint8_t bit, uint8_t* __restrict column) {
  int32_t distance = 0;
  for (size_t i = 0; i < size; ++i) {
    const auto residual = static_cast<int16_t>(values[i] * own - centre[i] * mean);
    column[i] |= residual > 0 ? bit : 0;
    distance += std::max(residual, static_cast<int16_t>(-residual));
  }
  return distance;
}

}  // namespace

RANKLEDGER_WIDE bool normalise(std::span<float> vector) {
  const float largest = largest_magnitude(vector);
  if (!std::isfinite(largest)) return false;
  if (largest == 0) return true;
  for (float& value : vector) value /= largest;  // or the squares could overflow
  const float factor =
      1 / std::sqrt(sum_over(vector.size(), [&](size_t i) { return vector[i] * vector[i]; }));
  for (float& value : vector) value *= factor;
  return true;
}

Vectors::Vectors(size_t dim, Family family)
    : dim_(dim),
      stride_((dim + kDimGroup - 1) / kDimGroup * kDimGroup),
      family_(family),
      sum_(dim) {}

void Vectors::grow(size_t rows) {
  while (blocks_.size() * kBlockRows < rows) {
    blocks_.push_back({.values = value_memory_.allocate<int8_t>(kBlockRows * stride_),
                       .scales = value_memory_.allocate<float>(kBlockRows),
                       .planes = code_memory_.allocate<uint8_t>((stride_ + 1) * kPlaneBytes),
                       .spreads = code_memory_.allocate<int16_t>(kBlockRows),
                       .centre = centre_memory_.allocate<int8_t>(stride_),
                       .first_stale = kBlockRows});
  }
  for (size_t row = rows_; row < rows; row += kBlockRows - row % kBlockRows) {
    mark_stale(static_cast<Row>(row));
  }
  rows_ = std::max(rows_, rows);
}

void Vectors::mark_stale(Row row) {
  Block& block = blocks_[row / kBlockRows];
  if (block.first_stale == kBlockRows) stale_blocks_.push_back(row / kBlockRows);
  block.first_stale = std::min(block.first_stale, row % kBlockRows);
}

void Vectors::set(Row row, std::span<const float> unit) {
  scale_at(row) = quantise(unit, 127, place(row));
  mark_stale(row);
}

void Vectors::set(Row first, const int8_t* values, std::span<const float> scales) {
  for (Row i = 0; i < scales.size(); ++i) {
    std::memcpy(place(first + i), values + i * dim_, dim_);
    scale_at(first + i) = scales[i];
    mark_stale(first + i);
  }
}

template <class RowAt>
void Vectors::add_to(int64_t* sum, size_t rows, RowAt row_at, int sign) const {
  constexpr size_t kRowsIn32Bits = 512;
  int32_t part[kMaxDim];
  for (size_t done = 0; done < rows; done += kRowsIn32Bits) {
    std::fill_n(part, dim_, 0);
    for (size_t i = done; i < std::min(rows, done + kRowsIn32Bits); ++i) {
      const Row row = row_at(i);
      // A scale is at most 1 / 127, so this fits 16 bits, where multiplication is cheap.
      const auto factor = static_cast<int16_t>(sign * static_cast<int>(scale(row) * kSumUnit / 2));
      add_row(part, place(row), factor, dim_);
    }
    for (size_t i = 0, dim = dim_; i < dim; ++i) sum[i] += part[i];
  }
}

void Vectors::count(Row first, size_t rows, int sign) {
  add_to(sum_.data(), rows, [first](size_t i) { return static_cast<Row>(first + i); }, sign);
  counted_ += sign * static_cast<int64_t>(rows);
}

void Vectors::encode() {
  for (const size_t index : stale_blocks_) {
    encode(blocks_[index], std::min(kBlockRows, rows_ - index * kBlockRows));
  }
  stale_blocks_.clear();
}

// A block's codes depend on its rows alone, not on when they came, so a reopened ledger ranks
// alike.
void Vectors::encode(Block& block, size_t rows) const {
  const size_t stride = stride_;
  if (const size_t sample = std::bit_floor(rows);
      sample != block.centred_on || block.first_stale < sample) {
    std::vector<float> mean(stride);
    for (size_t row = 0; row < sample; ++row) {
      const float factor = block.scales[row] / static_cast<float>(sample);
      add_row(mean.data(), block.values + row * stride, factor, stride);
    }
    block.centre_scale = quantise(mean, 127, block.centre);
    block.centred_on = sample;
    block.first_stale = 0;
  }

  // The eight rows that share a byte of each plane are coded together.
  uint8_t column[kMaxDim];
  for (size_t first = block.first_stale; first < std::min(rows, block.first_stale + kPlaneBytes);
       ++first) {
    const size_t byte = first % kPlaneBytes;
    std::memset(column, 0, stride);
    for (size_t row = byte; row < rows; row += kPlaneBytes) {
      const float unit = std::max({block.scales[row], block.centre_scale, 1e-20F}) / 128;
      const auto level = [&](float scale) { return static_cast<int16_t>(std::rint(scale / unit)); };
      const int32_t distance = code_row(block.values + row * stride, level(block.scales[row]),
                                        block.centre, level(block.centre_scale), stride,
                                        static_cast<uint8_t>(1U << (row / kPlaneBytes)), column);
      const float spread = static_cast<float>(distance) * unit / static_cast<float>(dim_);
      block.spreads[row] = to_word(spread * spread_unit(dim_));
    }
    uint8_t* const planes = block.planes + byte;
    for (size_t i = 0; i < stride; ++i) planes[i * kPlaneBytes] = column[i];
  }
  block.first_stale = kBlockRows;
}

void Vectors::mean_without(std::span<const Row> rows, float* mean) const {
  std::vector<int64_t> rest;
  if (!rows.empty()) rest = sum_;
  add_to(rest.data(), rows.size(), [rows](size_t i) { return rows[i]; }, -1);
  const int64_t* sum = rows.empty() ? sum_.data() : rest.data();
  const int64_t count = counted_ - std::ssize(rows);
  const float per_row = count > 0 ? 2 / kSumUnit / static_cast<float>(count) : 0;
  for (size_t i = 0; i < dim_; ++i) mean[i] = static_cast<float>(sum[i]) * per_row;
}

void Vectors::prepare(std::span<const float> unit, std::span<const Row> left_out,
                      Probe& probe) const {
  float mean[kMaxDim];
  mean_without(left_out, mean);
  probe.mean_cosine = sum_over(dim_, [&](size_t i) { return unit[i] * mean[i]; });
  probe.offset = kCentring * sum_over(dim_, [&](size_t i) { return mean[i] * mean[i]; });

  float direction[kMaxDim];
  for (size_t i = 0; i < dim_; ++i) direction[i] = unit[i] - kCentring * mean[i];
  const auto fill = [&](Probe::Quantised& query, std::span<const float> from) {
    query.values.assign(stride_, 0);
    query.dot = kernels().dot;
    query.scale = quantise(from, kQueryLevels, query.values.data());
  };
  fill(probe.plain, unit);
  fill(probe.centred, {direction, dim_});
  // What the query shares with every row tells none of them apart. In some models that is most.
  const float shared = probe.mean_cosine - probe.offset;
  for (size_t i = 0; i < dim_; ++i) direction[i] -= shared * mean[i];
  plan_scan({direction, dim_}, probe);
}

void Vectors::average(std::span<const Row> rows, Probe::Quantised& mean) const {
  float sum[kMaxDim];
  std::fill_n(sum, stride_, 0.F);
  for (const Row row : rows) {
    add_row(sum, values(row), scale(row) / static_cast<float>(rows.size()), stride_);
  }
  mean.values.resize(stride_);
  mean.dot = kernels().dot;
  mean.scale = quantise({sum, stride_}, kQueryLevels, mean.values.data());
}

void Vectors::plan_scan(std::span<const float> direction, Probe& probe) const {
  const Kernels& kernel = kernels();
  int16_t sizes[kMaxDim];
  std::fill(sizes + dim_, sizes + stride_, int16_t{0});
  const float size_unit = quantise(direction, 32767, sizes);
  for (size_t i = 0; i < dim_; ++i) sizes[i] = std::max(sizes[i], static_cast<int16_t>(-sizes[i]));
  const int16_t heavy_bar = std::max<int16_t>(
      1, kernel.bar(sizes, stride_, std::clamp<size_t>(dim_ / 4, 1, kHeavyPlanes)));
  const int16_t light_bar = std::max(static_cast<int16_t>(heavy_bar / 4 + 1),
                                     kernel.bar(sizes, stride_, kHeavyPlanes + kLightPlanes));

  int weighted_sizes = 0;
  int total = 0;
  probe.planes.clear();
  const auto take = [&](int16_t bar, size_t most, int weight) {
    uint32_t places[kMaxDim];
    const size_t count = std::min(most, kernel.reaching(sizes, stride_, bar, places));
    const size_t first = probe.planes.size();
    const size_t padded = (count + kPlaneGroup - 1) / kPlaneGroup * kPlaneGroup;
    probe.planes.resize(first + padded, {static_cast<uint32_t>(stride_ * kPlaneBytes), 0});
    Plane* const planes = probe.planes.data() + first;
    int sum = 0;
    for (size_t i = 0; i < count; ++i) {
      const uint32_t place = places[i];
      planes[i] = {static_cast<uint32_t>(place * kPlaneBytes),
                   static_cast<uint32_t>(std::bit_cast<int32_t>(direction[place]) >> 31)};
      sum += std::exchange(sizes[place], 0);
    }
    weighted_sizes += weight * sum;
    total += weight * static_cast<int>(count);
    return padded;
  };
  const size_t heavy = take(heavy_bar, kHeavyPlanes, 2);
  const size_t light = take(light_bar, kLightPlanes, 1);
  probe.plan = {probe.planes.data(), heavy, light, static_cast<int16_t>(total)};

  // A row that leans on the query by t agrees by t * kSignShare * weighted / (energy * spread).
  const float energy = sum_over(dim_, [&](size_t i) { return direction[i] * direction[i]; });
  const float weighted = static_cast<float>(weighted_sizes) * size_unit;
  probe.gain = weighted > 0 ? energy / (kSignShare * weighted) : 0;
}

void Vectors::centred_cosines(const Probe& probe, std::span<const Row> rows, float* cosines) const {
  constexpr size_t kAtOnce = 256;
  const int8_t* places[kAtOnce];
  int32_t products[kAtOnce];
  for (size_t done = 0; done < rows.size(); done += kAtOnce) {
    const std::span some = rows.subspan(done, std::min(kAtOnce, rows.size() - done));
    float* const out = cosines + done;
    size_t count = 0;
    for (const Row row : some) {
      __builtin_prefetch(&scale_at(row));
      places[count++] = place(row);
    }
    while (count % kDotGroup != 0) places[count++] = places[0];
    kernels().dots(probe.centred.values.data(), places, count, stride_, products);
    const float offset = probe.offset;
    const float unit = probe.centred.scale;
    for (size_t i = 0; i < some.size(); ++i) {
      out[i] = offset + unit * scale(some[i]) * static_cast<float>(products[i]);
    }
  }
}

void Vectors::scan(const Probe& probe, size_t begin, size_t end, const int16_t* priors,
                   int16_t* cosines, int16_t* peaks) const {
  const Kernels& kernel = kernels();
  const int16_t gain = to_word(probe.gain * kCosineUnit / 64 * 32768 * 32768 / spread_unit(dim_));
  for (size_t i = begin / kBlockRows; i < end / kBlockRows; ++i) {
    const Block& block = blocks_[i];
    const float centre = probe.offset + dot(probe.centred, block.centre, block.centre_scale);
    const Codes codes = {.planes = block.planes,
                         .next = blocks_[std::min(i + 1, blocks_.size() - 1)].planes,
                         .spreads = block.spreads,
                         .priors = priors + i * kBlockRows};
    kernel.scan(probe.plan, codes, gain, to_word(centre * kCosineUnit), cosines + i * kBlockRows,
                peaks + i * kBlockGroups);
  }
}

}  // namespace rankledger
