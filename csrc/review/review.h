// The last pass of a recall: reorders and labels the few best candidates. It never hides one.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "entry.h"
#include "text/terms.h"

namespace rankledger {

struct Candidate;  // rank/search.h
struct Query;      // rank/query.h

// What is worked out once, at write time, and kept in the index for each entry. Plain bytes.
struct Traits {};

// `terms` are those of the whole text, in order.
Traits traits_of(const Entry& entry, std::span<const Term> terms);

// The names of the review's changes to a score. They follow the features in `Hit.reasons`.
inline constexpr std::array<std::string_view, 0> kAdjustmentNames = {};

// How many candidates the review wants for k hits.
size_t review_depth(size_t k);

// Reads a candidate's entry from the store, which costs 2 us the first time.
using Fetch = std::function<const Entry&(Candidate&)>;

// `candidates` come best first and leave in their final order; the caller keeps the first k.
// `retracted` holds retracted entries that may bear on the query, and keeps those that do.
// Returns how likely the candidates bear on the query, from 0 to 1.
float review(const Query& query, size_t k, std::vector<Candidate>& candidates,
             std::vector<Candidate>& retracted, const Fetch& fetch);

}  // namespace rankledger
