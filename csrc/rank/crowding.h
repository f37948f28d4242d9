// How a search gets past repeats, so that the review has enough distinct candidates.
#pragma once

#include <span>

#include "rank/best_rows.h"
#include "rank/candidate.h"
#include "rank/matches.h"
#include "rank/thinning.h"

namespace rankledger {

// Later hits keep the order of their scores.
inline constexpr size_t kMostReviewed = 128;
// The review puts any further variant of a hit below even unrelated entries.
inline constexpr size_t kMostVariants = 3;

// How many candidates the review wants for k hits.
size_t review_depth(size_t k);

// How many of the best candidates it takes to have k that do not repeat each other. If that is more
// than there are, it is a guess.
size_t depth_for_distinct(std::span<const Candidate> candidates, size_t k);

// The same for rows that differ at most in their numbers, and have the same terms of the query.
uint64_t variants_of(const Evidence& evidence, Row row);

// How many of these rows there are for each that is no variant of an earlier one.
float variants_of_each(const Evidence& evidence, std::span<const Row> rows);

// The rows with the best estimates, but only a few variants of each.
class VariedRows {
 public:
  // About `count` of them, and no fewer than `least` unless the view has no more. `variants` is
  // a guess at how many each row has.
  std::span<const Row> best(const Evidence& evidence, BestRows& best_rows, const int16_t* estimates,
                            size_t count, size_t least, float variants);

 private:
  Thinning<kMostVariants + 1> thinning_;  // The estimates may have their order wrong.
  std::vector<Row> rows_;
};

}  // namespace rankledger
