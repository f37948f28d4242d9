// The last pass of a recall: reorders and labels the few best candidates. It never hides one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "entry.h"
#include "review/traits.h"

namespace rankledger {

struct Candidate;  // rank/search.h
struct Evidence;   // rank/matches.h

// The review's changes to a score. They follow the features in `Hit.reasons`.
enum class Adjustment : uint8_t { kStanding, kRevision, kRerun, kCorrection, kRepeat };
inline constexpr auto kAdjustmentNames =
    std::to_array<std::string_view>({"standing", "revision", "rerun", "correction", "repeat"});

// How many candidates the review wants for k hits.
size_t review_depth(size_t k);

// Whether so many of the candidates repeat each other that the search should go deeper.
bool is_crowded(std::span<const Candidate> candidates, size_t k);

// Scores one more entry in view, given its slot.
using Consider = std::function<Candidate(uint32_t)>;
// Reads a candidate's entry from the store, which costs 2 us the first time.
using Fetch = std::function<const Entry&(Candidate&)>;

// `candidates` come best first and leave in their final order; the caller keeps the first k.
// `retracted` holds retracted entries that may bear on the query, and keeps those that do.
// Returns how likely the candidates bear on the query, from 0 to 1.
float review(const Evidence& evidence, size_t k, std::vector<Candidate>& candidates,
             std::vector<Candidate>& retracted, const Consider& consider, const Fetch& fetch);

}  // namespace rankledger
