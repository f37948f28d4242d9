// Keeps a scope's index in step with the file. Only one thread at a time may change it, the one
// that holds the file, while any number search it.
#pragma once

#include <atomic>
#include <shared_mutex>

#include "embed/embedder.h"
#include "engine/entry_cache.h"
#include "engine/file.h"
#include "rank/index.h"

namespace rankledger {

// Leaves a unit vector for each span in `units`. `on_pieces` gets each span's place and pieces.
template <class OnPieces>
void embed_passages(const Table& table, std::string_view text, std::span<const Span> spans,
                    std::vector<float>& units, OnPieces on_pieces) {
  const size_t dim = table.dim();
  units.resize(spans.size() * dim);
  for (size_t i = 0; i < spans.size(); ++i) {
    const auto pieces = table.pieces_of(text.substr(spans[i].begin, spans[i].end - spans[i].begin));
    on_pieces(i, pieces);
    const auto unit = std::span(units).subspan(i * dim, dim);
    table.embed(pieces, unit);
    normalise(unit);
  }
}

class LiveIndex {
 public:
  // Keeps the index as it is while it lives.
  struct Reader {
    std::shared_lock<std::shared_mutex> lock;
    const Index* index = nullptr;
    const Table* table = nullptr;  // that made its vectors, if one did
  };

  // For any thread. No index unless it is known to match the file as last committed.
  Reader read_if_current();
  [[nodiscard]] bool wanted() const { return wanted_; }
  EntryCache& cache() { return cache_; }

  // The rest is for the thread that holds the file, inside a snapshot or a transaction.
  Reader read() { return {std::shared_lock(mutex_), index_.get(), table_.get()}; }
  [[nodiscard]] bool loaded() const { return index_ != nullptr; }
  // Loads the index, or adds what the file has gained. It is not current until `settle`.
  void catch_up(File& file, const Embedder& embedder, const Marks& marks);
  // Declares that the index matches the file for as long as the file has this stamp.
  void settle(const Database& database, std::optional<Database::Stamp> stamp);
  // Takes the vectors that the file has for these entries. Returns those that still have none.
  std::vector<Id> take_vectors(File& file, const std::vector<Id>& ids);
  [[nodiscard]] bool is_purged(Id id) const {
    const Slot slot = index_->slot_of(id);
    return slot == kNoSlot || index_->entries()[slot].status == Status::kPurged;
  }
  [[nodiscard]] bool has_unsaved() const { return index_ && !index_->unsaved(is_closing_).empty(); }
  // From now on the open segment is worth saving too.
  void prepare_to_close() { is_closing_ = true; }
  // Call it when an entry was not in the cache.
  void note_miss(File& file);
  void save_one(File& file);
  void drop();

 private:
  class Writer;
  bool follow(File& file, const Embedder& embedder);
  void load_saved(File& file);
  void add_entries(File& file, Id before);
  bool read_vectors(File& file, Slot slot);
  void embed(Slot slot, std::string_view text);
  void read_key_words(Slot slot, std::string_view text);
  [[nodiscard]] int64_t segment_version() const;

  std::shared_mutex mutex_;
  std::atomic<bool> wanted_ = false;  // by the writer, whom a stream of readers would starve
  std::unique_ptr<Index> index_;
  std::shared_ptr<const Table> table_, words_;
  const Database* database_ = nullptr;
  std::optional<Database::Stamp> stamp_;
  Marks marks_;
  bool is_closing_ = false;
  size_t misses_ = 0;
  EntryVectors vectors_;
  EntryCache cache_;
};

}  // namespace rankledger
