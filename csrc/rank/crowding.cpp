#include "rank/crowding.h"

#include <algorithm>
#include <bitset>

#include "hash.h"
#include "text/repeats.h"

namespace rankledger {
namespace {

constexpr size_t kMostRowsThinned = 16384;
constexpr float kLeastRowsForEach = 2;

}  // namespace

size_t review_depth(size_t k) { return std::max<size_t>(k + 2, 8); }

size_t depth_for_distinct(std::span<const Candidate> candidates, size_t k) {
  if (candidates.empty() || k > kMostReviewed) return candidates.size();
  std::array<const Candidate*, kMostReviewed> distinct;  // NOLINT(*-member-init): filled as it goes
  size_t found = 0;
  const float half = candidates[0].score / 2;
  for (const Candidate& candidate : candidates) {
    int similar = 0;
    // Poor matches are not worth a deeper search, unless they are outright copies.
    const auto repeats = [&](const Candidate* other) {
      const Likeness like = likeness(other->fingerprint, candidate.fingerprint);
      return like == Likeness::kCopy || (like == Likeness::kVariant && other->score > half) ||
             (like == Likeness::kSimilar && candidate.score > half && ++similar == 3);
    };
    if (std::none_of(distinct.begin(), distinct.begin() + found, repeats))
      distinct[found++] = &candidate;
    if (found >= k) return &candidate - candidates.data() + 1;
  }
  // A guess that falls short costs another search, so it is generous.
  return candidates.size() * 3 * k / (2 * found);
}

uint64_t variants_of(const Evidence& evidence, Row row) {
  const Fingerprint& held = evidence.index->fingerprints()[row];
  const uint32_t terms = evidence.tallies[row] >> kTallyTermShift;
  return hash_step(hash_step(0, uint64_t{held.shape} << 32U | held.action),
                   terms << 16U | held.names);
}

float variants_of_each(const Evidence& evidence, std::span<const Row> rows) {
  std::bitset<1024> met;  // Two rows seldom share a bit by chance.
  for (const Row row : rows) met.set(variants_of(evidence, row) % met.size());
  return static_cast<float>(rows.size()) / static_cast<float>(std::max<size_t>(met.count(), 1));
}

std::span<const Row> VariedRows::best(const Evidence& evidence, BestRows& best_rows,
                                      const int16_t* estimates, size_t count, size_t least,
                                      float variants) {
  const size_t most = std::min(std::max(kMostRowsThinned, count), evidence.view.rows());
  const float rows_for_each = std::max(kLeastRowsForEach, variants / (kMostVariants + 1));
  const auto first_depth = static_cast<size_t>(rows_for_each * static_cast<float>(count));
  for (size_t depth = std::min(first_depth, most);;) {
    const std::span<const Row> rows = best_rows.best(depth);
    rows_.assign(rows.begin(), rows.end());
    for (const Row row : rows_) {
      __builtin_prefetch(&evidence.index->fingerprints()[row]);
      __builtin_prefetch(&evidence.tallies[row]);
    }
    thinning_.thin(
        rows_, least, [&](Row row) { return key_of(estimates[row], row); },
        [&](Row row) { return variants_of(evidence, row); });
    if (2 * rows_.size() >= count + least || depth == most) return rows_;
    depth = std::min(std::max(2 * depth, depth * count / (rows_.size() + 1)), most);
  }
}

}  // namespace rankledger
