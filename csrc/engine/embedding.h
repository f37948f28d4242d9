// The embedder that a file records, and the vectors that its entries still need.
#pragma once

#include "engine/session.h"
#include "rank/view.h"

namespace rankledger {

// Writes the unit vector of a row of the caller's matrix.
using ReadVector = std::function<void(size_t row, std::span<float> out)>;

// Records the embedder if the file has none yet. Returns the description that the file has.
std::string adopt_embedder(Session& session, const EmbedderRecord& embedder);
void replace_embedder(Session& session, const EmbedderRecord& embedder);

struct PendingEntry {
  Id id;
  std::vector<std::string> passages;
};

// With no filter, every entry that lacks vectors; otherwise those that such a recall could return.
size_t count_pending(Session& session, const Filter* filter);
// The first of them: at least one if there is any, and no more once they have `passages`.
std::vector<PendingEntry> pending(Session& session, const Filter* filter, size_t passages);
// Each entry takes as many rows as it has passages.
void set_vectors(Session& session, const std::vector<std::pair<Id, size_t>>& counts,
                 const ReadVector& read);

}  // namespace rankledger
