// The index's segments as bytes. Statuses, neighbours and codes are worked out on loading.
#include <algorithm>
#include <cmath>

#include "rank/bytes.h"
#include "rank/index.h"

namespace rankledger {
namespace {

// Indexing this many rows again at each opening takes about as long as saving them once.
constexpr size_t kLeastRowsToSave = 512;

struct SavedEntry {
  Id id;
  int64_t step;
  double time;
  Labels labels;
  uint32_t rows;
  uint16_t kind, pending;
};

std::vector<KeyWords> take_key_words(std::string_view& bytes, size_t rows, const WordCodes& codes) {
  std::vector<KeyWords> all = take_array<KeyWords>(bytes);
  expect(all.size() <= rows);
  for (const KeyWords& words : all) {
    uint16_t highest = 0;
    for (const uint16_t piece : words.pieces) highest = std::max(highest, piece);
    expect(words.count <= words.pieces.size() && highest < codes.codes().size());
  }
  return all;
}

}  // namespace

Slot Index::end_slot(size_t segment) const {
  return segment + 1 < segments_.size() ? segments_[segment + 1].first_slot
                                        : static_cast<Slot>(entries_.size());
}

std::vector<size_t> Index::unsaved(bool is_closing) const {
  std::vector<size_t> unsaved;
  for (size_t i = 0; i < segments_.size(); ++i) {
    const Segment& segment = segments_[i];
    const size_t rows = segment.rows - segment.saved_rows;
    const bool is_due = segment.sealed ? rows != 0 : is_closing && rows >= kLeastRowsToSave;
    if (!is_due || segment.holds_purged) continue;
    const auto waiting = pending_in_sight_.lower_bound(segment.first_slot);
    if (waiting == pending_in_sight_.end() || *waiting >= end_slot(i)) unsaved.push_back(i);
  }
  return unsaved;
}

std::pair<Id, Id> Index::id_range(size_t segment) const {
  return {details()[segments_[segment].first_slot].id, details()[end_slot(segment) - 1].id};
}

std::string Index::save(size_t segment) const {
  const Segment& saved = segments_[segment];
  std::vector<SavedEntry> entries;
  for (Slot slot = saved.first_slot; slot < end_slot(segment); ++slot) {
    entries.push_back({details()[slot].id, details()[slot].step, catalogue_.times()[slot],
                       catalogue_.labels(slot), entries_[slot].rows,
                       static_cast<uint16_t>(entries_[slot].kind),
                       static_cast<uint16_t>(pending_.count(slot))});
  }
  std::vector<float> scales;
  std::vector<int8_t> values;
  values.reserve(saved.rows * vectors_.dim());
  for (Row row = saved.first_row; row < saved.first_row + saved.rows; ++row) {
    scales.push_back(vectors_.scale(row));
    values.insert(values.end(), vectors_.values(row), vectors_.values(row) + vectors_.dim());
  }
  std::string out;
  out.reserve(2 * values.size());
  put_array<SavedEntry>(out, entries);
  put_array(out, std::span(passages_).subspan(saved.first_row, saved.rows));
  put_array(out, std::span(fingerprints_).subspan(saved.first_row, saved.rows));
  if (table_ != nullptr) {
    const auto rest =
        std::span(key_words_).subspan(std::min<size_t>(saved.first_row, key_words_.size()));
    put_array(out, rest.first(std::min(saved.rows, rest.size())));
  }
  put_array<float>(out, scales);
  put_array<int8_t>(out, values);
  saved.postings.save(out);
  return out;
}

bool Index::load(std::string_view bytes, Id first, Id last) {
  std::vector<SavedEntry> entries;
  std::vector<Passage> passages;
  std::vector<Fingerprint> fingerprints;
  std::vector<KeyWords> key_words;
  std::vector<float> scales;
  std::string_view values;
  Postings postings;
  try {
    entries = take_array<SavedEntry>(bytes);
    passages = take_array<Passage>(bytes);
    fingerprints = take_array<Fingerprint>(bytes);
    if (table_ != nullptr) key_words = take_key_words(bytes, passages.size(), table_->word_codes());
    scales = take_array<float>(bytes);
    values = take_bytes(bytes, 1);
    postings = Postings::load(bytes, passages.size());
    expect(!entries.empty() && (postings.is_sealed() || passages.size() < kSegmentRows));
    expect(first > last_id() && entries.front().id == first && entries.back().id == last);
    expect(scales.size() == passages.size() && values.size() == passages.size() * vectors_.dim());
    size_t rows = 0;
    for (size_t i = 0; i < entries.size(); ++i) {
      expect(entries[i].rows != 0 && entries[i].rows <= UINT16_MAX &&
             entries[i].kind < kKindNames.size());
      expect(i == 0 || entries[i - 1].id < entries[i].id);
      expect(std::isfinite(entries[i].time));
      rows += entries[i].rows;
    }
    expect(rows == passages.size() && rows == fingerprints.size());
    for (const float scale : scales) expect(scale >= 0 && scale <= 0.008F);
  } catch (const BadSegment&) {
    return false;
  }

  seal();
  const bool is_sealed = postings.is_sealed();
  segments_.push_back({.first_slot = static_cast<Slot>(entries_.size()),
                       .first_row = static_cast<Row>(passages_.size()),
                       .postings = std::move(postings),
                       .sealed = is_sealed,
                       .saved_rows = passages.size()});
  fingerprints_.insert(fingerprints_.end(), fingerprints.begin(), fingerprints.end());
  const Row first_row = segments_.back().first_row;
  if (!key_words.empty()) key_words_.resize(first_row);
  key_words_.insert(key_words_.end(), key_words.begin(), key_words.end());
  for (size_t row = 0; row < passages.size();) {  // A block at a time, while it is in the cache.
    const size_t rows =
        std::min(passages.size() - row, kBlockRows - (first_row + row) % kBlockRows);
    const auto begin = static_cast<Row>(first_row + row);
    vectors_.grow(begin + rows);
    vectors_.set(begin, reinterpret_cast<const int8_t*>(values.data()) + row * vectors_.dim(),
                 std::span(scales).subspan(row, rows));
    vectors_.count(begin, rows, +1);
    vectors_.encode();
    row += rows;
  }
  for (size_t i = 0, row = 0; i < entries.size(); row += entries[i++].rows) {
    catalogue_.add(entries[i].id, entries[i].step, entries[i].time, entries[i].labels);
    const Slot slot = append(static_cast<Kind>(entries[i].kind),
                             std::span(passages).subspan(row, entries[i].rows));
    if (entries[i].pending != 0) {
      pending_.insert(slot);
      pending_in_sight_.insert(slot);
      vectors_.count(entries_[slot].first_row, entries[i].rows, -1);
    }
    count(slot, +1);
  }
  return true;
}

}  // namespace rankledger
