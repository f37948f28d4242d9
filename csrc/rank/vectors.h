// A vector for each passage, twice: as int8 for rescoring, and as centred 1-bit codes for the scan.
#pragma once

#include <span>
#include <vector>

#include "embed/family.h"
#include "rank/arena.h"
#include "rank/kernels.h"

namespace rankledger {

// A passage's place in the index.
using Row = uint32_t;

inline constexpr size_t kMaxDim = 8192;
// A cosine of one, as the scan writes it.
inline constexpr float kCosineUnit = 8192;

// Scales to unit length; a zero vector stays zero. False if a component is not finite.
bool normalise(std::span<float> vector);

// A query's vector, ready for the kernels.
struct Probe {
  struct Quantised {
    std::vector<int16_t> values;
    float scale = 0;
    decltype(Kernels::dot) dot = nullptr;
  };
  Quantised plain, centred;
  float offset = 0;  // gives back what centring takes from the mean row
  std::vector<Plane> planes;
  ScanPlan plan{};
  float gain = 0;  // the cosine that one agreement is worth, for each unit of a row's spread
  float mean_cosine = 0;
};

class Vectors {
 public:
  explicit Vectors(size_t dim, Family family = Family::kOther);

  // New rows are zero until they are set.
  void grow(size_t rows);
  void set(Row row, std::span<const float> unit);
  void set(Row first, const int8_t* values, std::span<const float> scales);
  // Adds rows to the mean vector (+1) or takes them out (-1).
  void count(Row first, size_t rows, int sign);
  // Brings the codes up to date. Call it between a change and the next scan.
  void encode();

  // `left_out` are counted rows that the mean vector is to do without.
  void prepare(std::span<const float> unit, std::span<const Row> left_out, Probe& probe) const;
  // Estimates the cosines of the rows from `begin` to `end`, which are multiples of kBlockRows.
  // The arrays start at row 0, and `peaks` at group 0.
  void scan(const Probe& probe, size_t begin, size_t end, const int16_t* priors, int16_t* cosines,
            int16_t* peaks) const;
  [[nodiscard]] float cosine(const Probe& probe, Row row) const {
    return dot(probe.plain, values(row), scale(row));
  }
  // The mean of some rows, and a row's mean cosine with them.
  void average(std::span<const Row> rows, Probe::Quantised& mean) const;
  [[nodiscard]] float cosine(const Probe::Quantised& mean, Row row) const {
    return dot(mean, values(row), scale(row));
  }
  // What ranking goes by, and the scan estimates.
  [[nodiscard]] float centred_cosine(const Probe& probe, Row row) const {
    return probe.offset + dot(probe.centred, values(row), scale(row));
  }
  void centred_cosines(const Probe& probe, std::span<const Row> rows, float* cosines) const;
  void prefetch(Row row) const {
    for (size_t i = 0; i < stride_; i += 64) __builtin_prefetch(values(row) + i, 0, 2);
    __builtin_prefetch(&scale_at(row));
  }

  [[nodiscard]] const int8_t* values(Row row) const { return place(row); }
  [[nodiscard]] float scale(Row row) const { return scale_at(row); }
  // False until the row is set, and for text in which a table knew no word.
  [[nodiscard]] bool has(Row row) const { return scale_at(row) != 0; }
  [[nodiscard]] Family family() const { return family_; }
  [[nodiscard]] size_t dim() const { return dim_; }
  [[nodiscard]] size_t stride() const { return stride_; }

 private:
  struct Block {
    int8_t* values;
    float* scales;
    uint8_t* planes;   // one more than the dimensions: a blank one pads a scan's plan
    int16_t* spreads;  // each row's mean distance from the centre, over the dimensions
    int8_t* centre;
    float centre_scale = 0;
    size_t centred_on = 0;   // the centre is the mean of this many first rows
    size_t first_stale = 0;  // the first row whose code is out of date
  };

  [[nodiscard]] int8_t* place(Row row) const {
    return blocks_[row / kBlockRows].values + row % kBlockRows * stride_;
  }
  [[nodiscard]] float& scale_at(Row row) const {
    return blocks_[row / kBlockRows].scales[row % kBlockRows];
  }
  [[nodiscard]] float dot(const Probe::Quantised& query, const int8_t* values, float scale) const {
    return query.scale * scale *
           static_cast<float>(query.dot(query.values.data(), values, stride_));
  }
  template <class RowAt>
  void add_to(int64_t* sum, size_t rows, RowAt row_at, int sign) const;
  void mean_without(std::span<const Row> rows, float* mean) const;
  void mark_stale(Row row);
  void encode(Block& block, size_t rows) const;
  void plan_scan(std::span<const float> direction, Probe& probe) const;

  size_t dim_, stride_;
  Family family_;
  size_t rows_ = 0;
  Arena value_memory_, code_memory_, centre_memory_;
  std::vector<Block> blocks_;
  std::vector<size_t> stale_blocks_;
  // Whole numbers, so that the mean does not depend on the order of additions and removals.
  std::vector<int64_t> sum_;
  int64_t counted_ = 0;
};

}  // namespace rankledger
