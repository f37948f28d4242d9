// Which terms a conversation has not had before. A thing is told in full where it first comes up.
#include <algorithm>

#include "rank/index.h"

namespace rankledger {
namespace {

// In numbers of the ledger's sequence. It bounds the search, and lets a term be news again.
constexpr Id kRemembered = 16384;

}  // namespace

uint8_t Index::count_new_terms(std::span<const Term> distinct, const Entry& entry) const {
  const Labels labels = labels_of(entry);
  const auto run = slots_of_run_.find(labels.run);
  Slot since = run == slots_of_run_.end() ? static_cast<Slot>(entries_.size()) : run->second.begin;
  if (entry.id > kRemembered) {
    since = std::max(since, catalogue_.slots_through(entry.id - kRemembered));
  }
  const size_t own_rows = passages_.size();  // The entry's earlier passages have only postings.
  const size_t first_row = since < entries_.size() ? entries_[since].first_row : own_rows;

  const auto was_said = [&](Term term) {
    for (size_t s = segments_.size(); s-- > 0;) {
      const Segment& segment = segments_[s];
      const std::span<const Posting> list = segment.postings.find(term);
      // The very last posting is that of the passage itself.
      for (size_t i = list.size() - (s + 1 == segments_.size() ? 1 : 0); i-- > 0;) {
        const size_t row = segment.first_row + list[i].row;
        if (row >= own_rows) return true;
        if (row < first_row) return false;
        const Slot slot = passages_[row].entry;
        if (catalogue_.labels(slot).thread == labels.thread &&
            entries_[slot].status != Status::kPurged) {
          return true;
        }
      }
      if (segment.first_row <= first_row) break;
    }
    return false;
  };
  uint8_t count = 0;
  for (const Term term : distinct) {
    if (!was_said(term) && ++count == kMostNewTerms) break;
  }
  return count;
}

bool Index::has_later_turn(std::span<const Id> purged) const {
  std::vector<bool> walked(entries_.size());
  for (const Id id : purged) {
    for (Slot slot = slot_of(id); slot != kNoSlot && !walked[slot]; slot = entries_[slot].next) {
      walked[slot] = true;
      const bool is_turn = passages_[entries_[slot].first_row].style.form == Form::kTurn;
      if (is_turn && entries_[slot].status != Status::kPurged) return true;
    }
  }
  return false;
}

}  // namespace rankledger
