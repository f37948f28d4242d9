// All that ranking knows of one scope, in memory. It holds no text. Not thread-safe to change.
#pragma once

#include <set>
#include <unordered_map>

#include "embed/table.h"
#include "entry.h"
#include "rank/bm25.h"
#include "rank/catalogue.h"
#include "rank/postings.h"
#include "rank/style.h"
#include "rank/vectors.h"
#include "text/fingerprint.h"
#include "text/passages.h"

namespace rankledger {

// Saved segments of another version are built again. Raise it with any change to what they hold.
inline constexpr int64_t kIndexVersion = 8;
// A segment is sealed after the entry that takes it to this many rows.
inline constexpr size_t kSegmentRows = 16384;

// The spans of an entry's passages.
std::vector<Span> passages_of(std::string_view text);

// What scoring reads of an entry.
struct IndexedEntry {
  Row first_row = 0;
  uint16_t rows = 0;
  Kind kind = Kind::kObservation;
  Status status = Status::kActive;
  Slot previous = kNoSlot, next = kNoSlot;  // its neighbours: the same run and agent
};

struct Passage {
  Slot entry = 0;
  uint32_t end = 0;    // it begins where the entry's passage before it ends
  uint16_t terms = 0;  // how many, with repeats
  Style style{};
};

struct SlotRange {
  Slot begin = 0, end = 0;
};

struct Segment {
  Slot first_slot = 0;
  Row first_row = 0;
  size_t rows = 0;
  Postings postings;
  size_t hidden_rows = 0;
  bool sealed = false;
  size_t saved_rows = 0;
  bool holds_purged = false;  // Its terms are still in the postings, so it is never saved.
};

class Index {
 public:
  // With a table, which must outlive it, it can keep passages' key words.
  explicit Index(size_t dim, Family family = Family::kOther, const Table* table = nullptr)
      : vectors_(dim, family), table_(table) {}

  // The entry starts active and pending; `apply` and `set_vectors` follow.
  Slot add(const Entry& entry);
  // One unit vector for each passage, or one for them all.
  void set_vectors(Slot slot, std::span<const float> values);
  void set_key_words(Row row, std::span<const Piece> pieces);
  void apply(const Change& change);
  // Ends the open segment, if there is one.
  void seal();
  // Call it between a change and the next search.
  void refresh();

  // The segments that are worth saving and are not saved yet. The open one is so only at the end.
  [[nodiscard]] std::vector<size_t> unsaved(bool is_closing = false) const;
  [[nodiscard]] std::pair<Id, Id> id_range(size_t segment) const;
  [[nodiscard]] std::string save(size_t segment) const;
  void mark_saved(size_t segment) { segments_[segment].saved_rows = segments_[segment].rows; }
  // Appends a saved segment, all of its entries active. False, with no change, if it is unsound.
  bool load(std::string_view bytes, Id first, Id last);
  void reserve(size_t entries);

  [[nodiscard]] Slot slot_of(Id id) const { return catalogue_.slot_of(id); }
  // From a run's first entry to its last, with whatever others wrote meanwhile.
  [[nodiscard]] SlotRange slots_of_run(Name run) const {
    const auto found = slots_of_run_.find(run);
    return found == slots_of_run_.end() ? SlotRange{} : found->second;
  }
  // Whether a turn counted its new terms after one of these, whose terms are then not its own.
  [[nodiscard]] bool has_later_turn(std::span<const Id> purged) const;
  [[nodiscard]] Span span_of(Row row) const;
  [[nodiscard]] bool is_later(Slot a, Slot b) const { return catalogue_.is_later(a, b); }
  [[nodiscard]] Id last_id() const { return entries_.empty() ? 0 : details().back().id; }

  [[nodiscard]] const std::vector<IndexedEntry>& entries() const { return entries_; }
  [[nodiscard]] const std::vector<EntryDetails>& details() const { return catalogue_.details(); }
  [[nodiscard]] const Catalogue& catalogue() const { return catalogue_; }
  [[nodiscard]] const std::vector<Passage>& passages() const { return passages_; }
  [[nodiscard]] const std::vector<Fingerprint>& fingerprints() const {
    return fingerprints_;
  }  // by row
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] const Vectors& vectors() const { return vectors_; }
  [[nodiscard]] const Table* table() const { return table_; }
  [[nodiscard]] bool has_key_words() const { return !key_words_.empty(); }
  [[nodiscard]] const KeyWords& key_words(Row row) const {
    static constexpr KeyWords kNone;
    return row < key_words_.size() ? key_words_[row] : kNone;
  }
  // For each row, up to a multiple of kBlockRows: its prior, or kHidden unless it is active.
  [[nodiscard]] const std::vector<int16_t>& priors() const { return priors_; }
  [[nodiscard]] int16_t prior_of(Row row) const;
  [[nodiscard]] const Impacts& impacts() const { return impacts_; }

  struct Ending {
    Id number;
    Slot slot;
    Status status;
  };
  // Every change of status, in order.
  [[nodiscard]] const std::vector<Ending>& endings() const { return endings_; }
  [[nodiscard]] const std::vector<Slot>& retracted() const { return retracted_; }
  // Entries with no vector yet, and those of them that are active or retracted.
  [[nodiscard]] const std::set<Slot>& pending() const { return pending_; }
  [[nodiscard]] const std::set<Slot>& pending_in_sight() const { return pending_in_sight_; }

 private:
  Slot append(Kind kind, std::span<const Passage> passages);
  // For a passage of the entry that is being added, once its terms are in the postings.
  [[nodiscard]] uint8_t count_new_terms(std::span<const Term> distinct, const Entry& entry) const;
  void count(Slot slot, int sign);
  void unlink(Slot slot);
  [[nodiscard]] Segment& segment_of(Slot slot);
  [[nodiscard]] Slot end_slot(size_t segment) const;

  std::vector<IndexedEntry> entries_;
  Catalogue catalogue_;
  std::vector<Passage> passages_;
  std::vector<Fingerprint> fingerprints_;
  std::vector<int16_t> priors_;
  std::vector<Segment> segments_;
  Vectors vectors_;
  const Table* table_;
  std::vector<KeyWords> key_words_;  // by row, up to the last that has any

  std::unordered_map<Name, Slot> last_of_thread_;
  std::unordered_map<Name, SlotRange> slots_of_run_;
  std::vector<Ending> endings_;
  std::vector<Slot> retracted_;
  std::set<Slot> pending_, pending_in_sight_;
  size_t active_rows_ = 0;
  size_t active_terms_ = 0;
  float mean_length_ = 0;
  Impacts impacts_{};
};

}  // namespace rankledger
