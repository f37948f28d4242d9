#include "engine/live_index.h"

#include <future>
#include <limits>

#include "pages.h"

namespace rankledger {
namespace {

constexpr size_t kEntriesBetweenPolls = 4096;
// A command recalls once. A program that has missed this often will go on, and reading the newest
// entries in one pass is several times cheaper than missing each of them.
constexpr size_t kMissesBeforeReadingAhead = 128;
constexpr size_t kRowsReadAhead = 16384;
constexpr size_t kUsualRowBytes = 350;  // in a saved segment, beside the vector

size_t most_entries_in(const SavedSegment& segment) {
  const uint64_t ids = static_cast<uint64_t>(segment.last) - static_cast<uint64_t>(segment.first);
  return std::min<uint64_t>(kSegmentRows, ids + 1);
}

}  // namespace

// Has the index to itself, and drops it if an exception leaves it half changed.
class LiveIndex::Writer {
 public:
  explicit Writer(LiveIndex& live) : live_(live), exceptions_(std::uncaught_exceptions()) {
    live_.wanted_ = true;
    live_.mutex_.lock();
    live_.stamp_.reset();
  }
  Writer(const Writer&) = delete;
  ~Writer() {
    if (std::uncaught_exceptions() > exceptions_) live_.index_.reset();
    if (!live_.index_) live_.cache_.clear();
    live_.mutex_.unlock();
    live_.wanted_ = false;
  }

 private:
  LiveIndex& live_;
  int exceptions_;
};

LiveIndex::Reader LiveIndex::read_if_current() {
  if (wanted_) return {};
  Reader reader{std::shared_lock(mutex_)};
  if (!stamp_ || stamp_ != database_->stamp()) return {};
  reader.index = index_.get();
  reader.table = table_.get();
  return reader;
}

void LiveIndex::catch_up(File& file, const Embedder& embedder, const Marks& marks) {
  if (index_ && marks == marks_) return;
  const Writer writer(*this);
  if (marks.pin_changes != marks_.pin_changes) cache_.clear();
  while (!follow(file, embedder)) index_.reset();
  index_->refresh();
  marks_ = marks;
}

// False if the index has to be made again, to be as if a purged entry had never been.
bool LiveIndex::follow(File& file, const Embedder& embedder) {
  if (!index_) {
    marks_ = {};
    misses_ = 0;
    table_ = embedder.table;
    words_ = embedder.words;
    index_ = std::make_unique<Index>(embedder.dim, embedder.family, words_.get());
    load_saved(file);
  }
  add_entries(file, std::numeric_limits<Id>::max());
  std::vector<Id> purged;
  for (const Change& change : file.store.changes(marks_.last_number)) {
    index_->apply(change);
    if (change.status == Status::kPurged) purged.push_back(change.entry);
  }
  if (purged.empty() || marks_.last_number == 0) return true;
  cache_.clear();
  return !index_->has_later_turn(purged);
}

// Reads each segment while another thread loads the one before it.
void LiveIndex::load_saved(File& file) {
  const std::vector<SavedSegment> segments = file.derived.segments(segment_version());
  size_t entries = 0;
  for (const SavedSegment& segment : segments) entries += most_entries_in(segment);
  index_->reserve(entries);
  std::string read;
  std::string loading;
  std::future<void> loaded;
  for (const SavedSegment& segment : segments) {
    file.database.poll();
    reserve_to_fill(read, most_entries_in(segment) * (index_->vectors().dim() + kUsualRowBytes));
    if (!file.derived.read_segment(segment, read)) continue;
    if (loaded.valid()) loaded.get();
    add_entries(file, segment.first);
    loading.swap(read);
    loaded = std::async(std::launch::async | std::launch::deferred, [this, &loading, segment] {
      index_->load(loading, segment.first, segment.last);  // If it is unsound, it is rebuilt.
    });
  }
  if (loaded.valid()) loaded.get();
}

void LiveIndex::add_entries(File& file, Id before) {
  size_t added = 0;
  file.store.for_each_entry(index_->last_id(), before, [&](Entry&& entry) {
    const Slot slot = index_->add(entry);
    const bool is_given = read_vectors(file, slot) && vectors_.spans.empty();
    if (table_) {
      embed(slot, entry.text);
    } else if (words_ && !is_given) {  // A given vector may stand for more than the text.
      read_key_words(slot, entry.text);
    }
    if (entry.status == Status::kActive) cache_.add(std::make_shared<Entry>(std::move(entry)));
    if (++added % kEntriesBetweenPolls == 0) file.database.poll();
  });
}

// Making a table's vectors is quicker than reading them, so the file holds none but those that
// were given, which stay.
void LiveIndex::embed(Slot slot, std::string_view text) {
  const IndexedEntry& entry = index_->entries()[slot];
  vectors_.spans.clear();
  for (Row row = entry.first_row; row < entry.first_row + entry.rows; ++row) {
    vectors_.spans.push_back(index_->span_of(row));
  }
  embed_passages(*table_, text, vectors_.spans, vectors_.values, [&](size_t place, auto pieces) {
    index_->set_key_words(entry.first_row + static_cast<Row>(place), pieces);
  });
  index_->set_vectors(slot, vectors_.values);
}

void LiveIndex::read_key_words(Slot slot, std::string_view text) {
  const IndexedEntry& entry = index_->entries()[slot];
  for (Row row = entry.first_row; row < entry.first_row + entry.rows; ++row) {
    const Span span = index_->span_of(row);
    index_->set_key_words(row, words_->pieces_of(text.substr(span.begin, span.end - span.begin)));
  }
}

int64_t LiveIndex::segment_version() const {
  const Table* const table = table_ ? table_.get() : words_.get();
  return kIndexVersion | (table != nullptr ? int64_t{table->fingerprint()} << 16 : 0);
}

bool LiveIndex::read_vectors(File& file, Slot slot) {
  const Id id = index_->details()[slot].id;
  if (!file.derived.get_vectors(id, index_->vectors().dim(), vectors_)) return false;
  // Another version may have cut the text at other places.
  const IndexedEntry& entry = index_->entries()[slot];
  if (!vectors_.spans.empty() && vectors_.spans.size() != entry.rows) return false;
  for (size_t i = 0; i < vectors_.spans.size(); ++i) {
    if (vectors_.spans[i].end != index_->passages()[entry.first_row + i].end) return false;
  }
  index_->set_vectors(slot, vectors_.values);
  return true;
}

void LiveIndex::settle(const Database& database, std::optional<Database::Stamp> stamp) {
  if (!index_ || stamp == stamp_) return;
  const Writer writer(*this);
  database_ = &database;
  stamp_ = stamp;
}

std::vector<Id> LiveIndex::take_vectors(File& file, const std::vector<Id>& ids) {
  if (!index_ || ids.empty()) return ids;
  const Writer writer(*this);
  std::vector<Id> missing;
  for (const Id id : ids) {
    const Slot slot = index_->slot_of(id);
    if (slot != kNoSlot && !read_vectors(file, slot)) missing.push_back(id);
  }
  index_->refresh();
  return missing;
}

void LiveIndex::note_miss(File& file) {
  if (++misses_ != kMissesBeforeReadingAhead) return;
  const std::vector<Passage>& rows = index_->passages();
  const Slot first = rows[rows.size() - std::min(rows.size(), kRowsReadAhead)].entry;
  file.store.for_each_entry(index_->details()[first].id - 1, index_->last_id() + 1,
                            [&](Entry&& entry) {
                              if (entry.status == Status::kActive)
                                cache_.add(std::make_shared<Entry>(std::move(entry)));
                            });
}

void LiveIndex::save_one(File& file) {
  if (!has_unsaved()) return;
  const size_t segment = index_->unsaved(is_closing_).front();
  const auto [first, last] = index_->id_range(segment);
  file.derived.put_segment(first, last, segment_version(), index_->save(segment));
  index_->mark_saved(segment);  // No search reads the mark.
}

void LiveIndex::drop() {
  const Writer writer(*this);
  index_.reset();
}

}  // namespace rankledger
