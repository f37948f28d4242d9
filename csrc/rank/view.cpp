#include "rank/view.h"

#include <algorithm>
#include <utility>

namespace rankledger {

void View::open(const Index& index, const Filter* filter) {
  index_ = &index;
  filter_ = filter;
  priors_ = index.priors().data();
  in_the_past_ = filter != nullptr && filter->as_of;
  retracted_.clear();
  excluded_vectors_.clear();
  if (!in_the_past_) {
    for (const Slot slot : index.retracted()) {
      if (index.entries()[slot].status == Status::kRetracted) retracted_.push_back(slot);
    }
  }
  set_bounds(filter);
  changed_ = {std::numeric_limits<Row>::max(), 0};
  if (filter != nullptr) apply(*filter);
  std::ranges::sort(retracted_);

  rows_ = 0;
  segment_rows_.clear();
  for (const Segment& segment : index.segments()) {
    size_t shown = segment.rows - segment.hidden_rows;
    const size_t begin = std::max(begin_row_, segment.first_row);
    const size_t end = std::min<size_t>(end_row_, segment.first_row + segment.rows);
    const bool is_whole = begin + segment.rows == end;
    if (!is_whole || (changed_.first < end && begin < changed_.second)) {
      // A segment's count fits 16 bits, in which this loop vectorises best.
      uint16_t count = 0;
      for (size_t row = begin; row < end; ++row) count += priors_[row] != kHidden ? 1 : 0;
      shown = count;
    }
    rows_ += segment_rows_.emplace_back(shown);
  }
}

void View::set_bounds(const Filter* filter) {
  const std::vector<IndexedEntry>& entries = index_->entries();
  slots_ = {0, static_cast<Slot>(entries.size())};
  if (filter != nullptr && filter->run != 0) {
    slots_ = index_->slots_of_run(filter->run);
    for (const Ancestor& ancestor : filter->ancestors) {
      const SlotRange its = index_->slots_of_run(ancestor.run);
      if (slots_.end == 0) slots_ = its;
      if (its.end != 0) slots_ = {std::min(slots_.begin, its.begin), std::max(slots_.end, its.end)};
    }
  }
  begin_row_ = end_row_ = 0;
  if (slots_.end == 0) return;
  begin_row_ = entries[slots_.begin].first_row;
  end_row_ = entries[slots_.end - 1].first_row + entries[slots_.end - 1].rows;
}

void View::show_again(Slot slot) {
  if (slot < slots_.begin || slot >= slots_.end) return;
  const auto [first, end] = rows_to_change(slot, slot + 1);
  for (Row row = first; row < end; ++row) filtered_[row] = index_->prior_of(row);
}

std::pair<Row, Row> View::rows_to_change(Slot begin, Slot end) {
  const IndexedEntry& last = index_->entries()[end - 1];
  const std::pair<Row, Row> rows(index_->entries()[begin].first_row, last.first_row + last.rows);
  changed_ = {std::min(changed_.first, rows.first), std::max(changed_.second, rows.second)};
  return rows;
}

bool View::passes(const Filter& filter, Slot slot) const {
  const EntryDetails& details = index_->details()[slot];
  const Labels& labels = index_->catalogue().labels(slot);
  const double time = index_->catalogue().times()[slot];
  const Ancestor* const ancestor = filter.ancestor(labels.run);
  return filter.since <= time && time <= filter.until &&
         (ancestor == nullptr || details.id <= ancestor->last) &&
         (filter.kinds >> static_cast<int>(index_->entries()[slot].kind) & 1) != 0 &&
         filter.allows_run(labels.run, labels.owner) &&
         (filter.source == 0 || labels.source == filter.source) &&
         (!filter.before_step || details.step < *filter.before_step) &&
         (!filter.as_of || details.id <= *filter.as_of);
}

bool View::excludes(Slot slot) const {
  return filter_ != nullptr && index_->entries()[slot].status == Status::kActive &&
         passes(*filter_, slot) &&
         std::ranges::binary_search(filter_->exclude, index_->details()[slot].id);
}

void View::hide(Slot begin, Slot end) {
  const auto [first_row, end_row] = rows_to_change(begin, end);
  std::fill(filtered_.begin() + first_row, filtered_.begin() + end_row, kHidden);
}

void View::exclude(Slot slot) {
  hide(slot, slot + 1);
  const IndexedEntry& entry = index_->entries()[slot];
  if (entry.status != Status::kActive || index_->pending().contains(slot)) return;
  for (Row row = 0; row < entry.rows; ++row) excluded_vectors_.push_back(entry.first_row + row);
}

void View::hide_failing(const Filter& filter, Slot begin, Slot end) {
  for (Slot slot = begin; slot < end; ++slot) {
    const Slot first = slot;
    while (slot < end && !passes(filter, slot)) ++slot;
    if (slot != first) hide(first, slot);
  }
}

// What an ancestor wrote after the fork has replaced nothing here.
void View::undo_revisions_past_forks(const Filter& filter) {
  const Id earliest = std::ranges::min(filter.ancestors, {}, &Ancestor::last).last;
  const std::vector<Index::Ending>& endings = index_->endings();
  for (auto ending = endings.rbegin(); ending != endings.rend() && ending->number > earliest;
       ++ending) {
    const IndexedEntry& entry = index_->entries()[ending->slot];
    const Slot successor =
        entry.status == Status::kSuperseded ? index_->slot_of(ending->number) : kNoSlot;
    if (successor == kNoSlot) continue;
    const Ancestor* const ancestor = filter.ancestor(index_->catalogue().labels(successor).run);
    if (ancestor == nullptr || ending->number <= ancestor->last) continue;
    show_again(ending->slot);
    in_the_past_ = true;
  }
}

void View::apply(const Filter& filter) {
  filtered_.resize(std::max(filtered_.size(), index_->priors().size()), kHidden);
  const auto [old_begin, old_end] = std::exchange(copied_, {begin_row_, end_row_});
  for (Row row = old_begin; row < std::min(old_end, begin_row_); ++row) filtered_[row] = kHidden;
  for (Row row = std::max(old_begin, end_row_); row < old_end; ++row) filtered_[row] = kHidden;
  std::copy_n(index_->priors().data() + begin_row_, end_row_ - begin_row_,
              filtered_.data() + begin_row_);
  priors_ = filtered_.data();
  if (!filter.ancestors.empty()) undo_revisions_past_forks(filter);
  if (filter.as_of) {
    // Undoes the later changes, then redoes the earlier ones. What was purged stays gone.
    for (const bool later : {true, false}) {
      for (const Index::Ending& ending : index_->endings()) {
        const IndexedEntry& entry = index_->entries()[ending.slot];
        if ((ending.number > *filter.as_of) != later || entry.status == Status::kPurged) continue;
        if (later) {
          show_again(ending.slot);
        } else {
          hide(ending.slot, ending.slot + 1);
        }
        if (!later && ending.status == Status::kRetracted) retracted_.push_back(ending.slot);
      }
    }
  }
  const bool by_run_alone = (filter.kinds & kAllKinds) == kAllKinds && filter.source == 0 &&
                            !filter.before_step && !filter.as_of && filter.since == -kForever &&
                            filter.until == kForever;
  const auto& all = index_->catalogue().stretches();
  const auto from = [&](Slot slot) {
    return std::ranges::lower_bound(all, slot, {}, &Catalogue::Stretch::begin);
  };
  for (const Catalogue::Stretch& stretch : std::span(from(slots_.begin), from(slots_.end))) {
    if (!filter.allows_run(stretch.run, stretch.owner)) {
      hide(stretch.begin, stretch.end);
    } else if (!by_run_alone) {
      hide_failing(filter, stretch.begin, stretch.end);
    } else if (const Ancestor* const ancestor = filter.ancestor(stretch.run)) {
      const Slot fork = std::max(stretch.begin, index_->catalogue().slots_through(ancestor->last));
      if (fork < stretch.end) hide(fork, stretch.end);
    }
  }
  for (const Id id : filter.exclude) {
    if (const Slot slot = index_->slot_of(id); slot != kNoSlot) exclude(slot);
  }
  std::erase_if(retracted_, [&](Slot slot) {
    return !passes(filter, slot) ||
           std::ranges::binary_search(filter.exclude, index_->details()[slot].id);
  });
}

std::vector<Slot> View::pending(size_t most) const {
  std::vector<Slot> slots;
  const std::set<Slot>& all = in_the_past_ ? index_->pending() : index_->pending_in_sight();
  for (auto slot = all.lower_bound(slots_.begin);
       slot != all.end() && *slot < slots_.end && slots.size() < most; ++slot) {
    if (shows(*slot) || std::ranges::binary_search(retracted_, *slot)) slots.push_back(*slot);
  }
  return slots;
}

}  // namespace rankledger
