// How well each entry matches the query by itself. The formula reads entries through this.
#pragma once

#include "rank/query.h"

namespace rankledger {

// The yardsticks of one query. The estimated and the exact formula share them.
struct Norms {
  float mean_cosine = 0, best_cosine = 0;
  float per_cosine = 0;  // 1 / (best - mean)
  float per_tally = 0;   // 1 / the best tally
  // The shares of these forms among the passages nearest to the query. The rest are actions.
  float turns = 0, notes = 0;
};

// An entry's best passage. A hidden or missing entry matches with all zeros.
struct Match {
  Row row = 0;
  float lexical = 0, semantic = 0;
  float cosine = 0;
  uint16_t row_terms = 0;    // a bit for each of the query's first terms in that passage
  uint16_t entry_terms = 0;  // and in any passage
  bool flag = false;
};

// What one query has worked out for every row.
struct Evidence {
  const Index* index = nullptr;
  View view;
  Query query;
  Probe probe;
  Norms norms;
  const uint32_t* tallies = nullptr;
  const int16_t* cosines = nullptr;  // the scan's estimates
};

enum class Precision : uint8_t {
  kEstimated,  // the scan's cosines
  kRescored,   // int8 cosines, for the passages of an entry that the scan does not rule out
  kExact,      // int8 cosines for all
};

class Matches {
 public:
  // Forgets what was matched before.
  void start(const Evidence& evidence, Precision precision);

  // Takes kNoSlot too.
  Match of(Slot slot) {
    if (slot == kNoSlot) return {};
    if (known_[slot] == 0) remember(slot);
    return matches_[known_[slot] - 1].second;
  }
  // By the scan's cosines alone, whatever the precision. Takes kNoSlot too.
  [[nodiscard]] Match estimate(Slot slot) const {
    return evidence_->view.shows(slot) ? work_out(slot, Precision::kEstimated) : Match{};
  }
  // Whether the entry is in view or not.
  [[nodiscard]] Match work_out(Slot slot, Precision precision) const;

 private:
  void remember(Slot slot);
  [[nodiscard]] Match of_row(Row row, bool estimated) const;

  const Evidence* evidence_ = nullptr;
  Precision precision_ = Precision::kExact;
  std::vector<uint32_t> known_;  // for each slot, one more than its place in `matches_`
  std::vector<std::pair<Slot, Match>> matches_;
};

}  // namespace rankledger
