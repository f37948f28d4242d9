// The entries that one recall may return. It ranks as though the scope held no others.
#pragma once

#include "rank/index.h"
#include "rank/request.h"

namespace rankledger {

class View {
 public:
  // With no filter, every active entry.
  void open(const Index& index, const Filter* filter);

  // For each row, up to a multiple of kBlockRows: its prior, or kHidden.
  [[nodiscard]] const int16_t* priors() const { return priors_; }
  [[nodiscard]] bool shows_row(Row row) const { return priors_[row] != kHidden; }
  [[nodiscard]] bool shows(Slot slot) const {
    return slot != kNoSlot && shows_row(index_->entries()[slot].first_row);
  }
  // Whether the entry is active and the caller left it out by id, having it already.
  [[nodiscard]] bool excludes(Slot slot) const;
  // The rows of the active entries that were left out by id and have their vectors.
  [[nodiscard]] std::span<const Row> excluded_vectors() const { return excluded_vectors_; }
  [[nodiscard]] const Filter* filter() const { return filter_; }
  // All that is in view, or among the retracted, lies within these. A search reads no other row, so
  // a run's recall costs the same however much was written before the run began.
  [[nodiscard]] SlotRange slots() const { return slots_; }
  [[nodiscard]] Row begin_row() const { return begin_row_; }
  [[nodiscard]] Row end_row() const { return end_row_; }
  [[nodiscard]] size_t rows() const { return rows_; }
  [[nodiscard]] size_t rows_in(size_t segment) const { return segment_rows_[segment]; }
  // The retracted entries that pass the filter.
  [[nodiscard]] const std::vector<Slot>& retracted() const { return retracted_; }
  // The first entries with no vector that the recall could return, or show as notices.
  [[nodiscard]] std::vector<Slot> pending(size_t most) const;

 private:
  void set_bounds(const Filter* filter);
  void show_again(Slot slot);
  std::pair<Row, Row> rows_to_change(Slot begin, Slot end);
  void apply(const Filter& filter);
  void undo_revisions_past_forks(const Filter& filter);
  void hide(Slot begin, Slot end);
  void exclude(Slot slot);
  void hide_failing(const Filter& filter, Slot begin, Slot end);
  [[nodiscard]] bool passes(const Filter& filter, Slot slot) const;

  const Index* index_ = nullptr;
  const Filter* filter_ = nullptr;
  const int16_t* priors_ = nullptr;
  bool in_the_past_ = false;
  size_t rows_ = 0;
  std::vector<size_t> segment_rows_;
  SlotRange slots_;
  Row begin_row_ = 0, end_row_ = 0;
  std::vector<int16_t> filtered_;  // all hidden, but for the rows from and up to `copied_`
  std::pair<Row, Row> copied_;
  std::pair<Row, Row> changed_;  // Outside these rows, the copy is as the index has it.
  std::vector<Slot> retracted_;
  std::vector<Row> excluded_vectors_;
};

}  // namespace rankledger
