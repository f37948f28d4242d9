#include "engine/embedding.h"

#include <limits>

#include "error.h"

namespace rankledger {
namespace {

std::vector<Id> pending_ids(Session& session, const Filter* filter, size_t most) {
  const LiveIndex::Reader reader = session.read_index();
  const Index& index = *reader.index;
  std::vector<Id> ids;
  if (filter == nullptr) {
    for (auto slot = index.pending().begin(); slot != index.pending().end() && ids.size() < most;) {
      ids.push_back(index.details()[*slot++].id);
    }
  } else if (!index.pending().empty()) {
    View view;
    view.open(index, filter);
    for (const Slot slot : view.pending(most)) ids.push_back(index.details()[slot].id);
  }
  return ids;
}

}  // namespace

std::string adopt_embedder(Session& session, const EmbedderRecord& embedder) {
  const auto adopt = [&](File& file) {
    std::optional<EmbedderRecord> recorded = file.derived.embedder();
    if (recorded) session.use_embedder(recorded->dim);
    return recorded;
  };
  if (const auto recorded = adopt(*Session::Reading(session))) return recorded->description;
  return session.write([&](File& file) {
    if (!file.derived.embedder()) file.derived.set_embedder(embedder);
    return adopt(file).value_or(embedder).description;
  });
}

void replace_embedder(Session& session, const EmbedderRecord& embedder) {
  session.write([&](File& file) {
    file.derived.set_embedder(embedder);
    file.store.note_reembedding();
    session.live().drop();
  });
  const Session::Reading file(session);
  session.use_embedder(embedder.dim);
}

size_t count_pending(Session& session, const Filter* filter) {
  return pending_ids(session, filter, std::numeric_limits<size_t>::max()).size();
}

std::vector<PendingEntry> pending(Session& session, const Filter* filter, size_t passages) {
  std::vector<PendingEntry> entries;
  while (entries.empty()) {
    const std::vector<Id> ids = pending_ids(session, filter, passages);
    if (ids.empty()) break;
    const Session::Reading file(session);
    session.catch_up();
    size_t taken = 0;
    // Another process may have embedded them.
    for (const Id id : session.live().take_vectors(*file, ids)) {
      const std::optional<Entry> entry = file->store.find(id);
      if (!entry && !session.live().is_purged(id))
        file->database.fail_damaged("an entry is missing");
      if (!entry) continue;
      PendingEntry& waiting = entries.emplace_back(PendingEntry{id, {}});
      for (const Span span : passages_of(entry->text)) {
        waiting.passages.push_back(entry->text.substr(span.begin, span.end - span.begin));
      }
      taken += waiting.passages.size();
      if (taken >= passages) break;
    }
  }
  return entries;
}

void set_vectors(Session& session, const std::vector<std::pair<Id, size_t>>& counts,
                 const ReadVector& read) {
  const auto store = [&](File& file) {
    session.catch_up();
    const size_t dim = session.dim();
    std::vector<Id> ids;
    std::vector<float> values;
    size_t row = 0;
    for (const auto& [id, count] : counts) {
      values.resize(count * dim);
      for (size_t i = 0; i < count; ++i) read(row++, std::span(values).subspan(i * dim, dim));
      const std::optional<Entry> entry = file.store.find(id);
      if (!entry) continue;  // It was purged while it was being embedded.
      const std::vector<Span> spans = passages_of(entry->text);
      if (spans.size() != count) throw Error(Fault::kInput, "each passage needs one vector");
      file.derived.put_vectors(id, spans, values);
      ids.push_back(id);
    }
    if (!session.live().take_vectors(file, ids).empty()) file.database.fail_damaged("its index");
  };
  if (session.read_only()) {
    store(*Session::Reading(session));
  } else {
    session.write(store);
  }
}

}  // namespace rankledger
