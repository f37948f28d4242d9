// One recall from start to end: the search, the review, and the winners' texts.
#pragma once

#include "engine/session.h"
#include "rank/search.h"

namespace rankledger {

struct Recalled {
  std::vector<Candidate> hits, notices;  // each with its entry
  std::vector<std::string> reasons;      // for each notice
  float relevance = 0;
};

// Empty while an entry that it could return has no vector.
std::optional<Recalled> recall(Session& session, const Request& request);

}  // namespace rankledger
