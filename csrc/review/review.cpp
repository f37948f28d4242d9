#include "review/review.h"

#include "rank/search.h"

namespace rankledger {

Traits traits_of(const Entry& /*entry*/, std::span<const Term> /*terms*/) { return {}; }

size_t review_depth(size_t k) { return k; }

float review(const Query& /*query*/, size_t /*k*/, std::vector<Candidate>& candidates,
             std::vector<Candidate>& retracted, const Fetch& /*fetch*/) {
  std::erase_if(retracted, [](const Candidate& notice) { return notice.cosine < 0.4F; });
  return candidates.empty() ? 0 : std::clamp(candidates.front().cosine + 0.2F, 0.F, 1.F);
}

}  // namespace rankledger
