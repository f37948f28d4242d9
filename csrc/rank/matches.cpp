#include "rank/matches.h"

#include <algorithm>

#include "rank/features.h"

namespace rankledger {
namespace {

// The scan's cosines are seldom further off than this, one way or the other.
constexpr float kScanError = 0.2F;

}  // namespace

void Matches::start(const Evidence& evidence, Precision precision) {
  evidence_ = &evidence;
  precision_ = precision;
  for (const auto& [slot, match] : matches_) known_[slot] = 0;
  matches_.clear();
  if (known_.size() < evidence.index->entries().size()) {
    known_.resize(evidence.index->entries().size());
  }
}

void Matches::remember(Slot slot) {
  matches_.emplace_back(slot, evidence_->view.shows(slot) ? work_out(slot, precision_) : Match{});
  known_[slot] = static_cast<uint32_t>(matches_.size());
}

Match Matches::best_of(const IndexedEntry& entry, Precision precision) const {
  const Row end = entry.first_row + entry.rows;
  const auto worth = [&](const Match& match) {
    return passage_score(match, evidence_->view.priors()[match.row]);
  };
  float floor = -std::numeric_limits<float>::infinity();
  if (precision == Precision::kRescored) {
    for (Row row = entry.first_row; row < end; ++row)
      floor = std::max(floor, worth(evidence_->estimate(row)));
    floor -= passage_score({.semantic = kScanError * evidence_->norms.per_cosine}, 0);
  }
  Match best;
  float best_worth = -std::numeric_limits<float>::infinity();
  uint32_t terms = 0;
  for (Row row = entry.first_row; row < end; ++row) {
    terms |= evidence_->tallies[row];
    if (precision == Precision::kRescored && worth(evidence_->estimate(row)) < floor) continue;
    const Match match = of_row(row, precision);
    if (const float its_worth = worth(match); its_worth > best_worth) {
      best = match;
      best_worth = its_worth;
    }
  }
  best.terms = static_cast<uint16_t>(terms >> kTallyTermShift);
  return best;
}

}  // namespace rankledger
