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
    // Newest first: a run needs its own entries sooner than an old import's.
    const auto& slots = index.pending();
    for (auto slot = slots.rbegin(); slot != slots.rend() && ids.size() < most; ++slot) {
      ids.push_back(index.details()[*slot].id);
    }
  } else if (!index.pending().empty()) {
    View view;
    view.open(index, filter);
    for (const Slot slot : view.pending(most)) ids.push_back(index.details()[slot].id);
  }
  return ids;
}

void reembed(File& file, const Embedder& embedder) {
  file.derived.set_embedder({embedder.description, embedder.dim});
  file.store.note_reembedding();
}

}  // namespace

std::string record_embedder(Session& session, const Embedder& embedder) {
  return session.write([&](File& file) {
    // Another process may have been quicker.
    if (const auto recorded = file.derived.embedder()) return recorded->description;
    file.derived.set_embedder({embedder.description, embedder.dim});
    return embedder.description;
  });
}

void accept_embedders(Session& session, std::vector<Embedder> accepted) {
  const Session::Reading file(session);
  session.embedders().accept(std::move(accepted));
  session.require_same_embedder();
}

void replace_embedder(Session& session, std::vector<Embedder> accepted) {
  const Session::Hold held = session.hold();
  session.write([&](File& file) {
    reembed(file, accepted.at(0));
    session.live().drop();
  });
  accept_embedders(session, std::move(accepted));
}

bool give_way(Session& session) {
  const auto move = [&](File& file) {
    Embedders& embedders = session.embedders();
    session.require_same_embedder();
    if (embedders.in_use().description == embedders.successor().description) return true;
    if (file.derived.has_vectors()) return false;
    if (session.read_only()) {
      embedders.use_successor();
      session.live().drop();
    } else {
      reembed(file, embedders.successor());
      session.require_same_embedder();
    }
    return true;
  };
  return session.read_only() ? move(*Session::Reading(session)) : session.write(move);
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

std::optional<PassageVectors> vectors_of(Session& session, Id id) {
  const Session::Reading file(session);
  session.require_same_embedder();
  const Embedder& embedder = session.embedders().in_use();
  const std::string text = file->store.get(id).text;
  PassageVectors found;
  if (file->derived.get_vectors(id, embedder.dim, found)) {
    found.given = found.spans.empty();
    if (found.given) found.spans.push_back({0, static_cast<uint32_t>(text.size())});
    return found;
  }
  if (!embedder.table) return std::nullopt;
  found.spans = passages_of(text);
  embed_passages(*embedder.table, text, found.spans, found.values, [](auto...) {});
  return found;
}

}  // namespace rankledger
