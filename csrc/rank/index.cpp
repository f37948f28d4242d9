#include "rank/index.h"

#include <algorithm>

#include "pages.h"
#include "rank/distinct_terms.h"
#include "rank/features.h"

namespace rankledger {
namespace {

// An entry's rows, after those of a nearly full segment, must still fit a posting's 16 bits.
constexpr size_t kMostPassages = 65536 - kSegmentRows;
constexpr size_t kUsualTerms = 256;  // in a passage, at most

}  // namespace

std::vector<Span> passages_of(std::string_view text) {
  std::vector<Span> spans = split_passages(text);
  const size_t group = (spans.size() + kMostPassages - 1) / kMostPassages;
  if (group == 1) return spans;
  std::vector<Span> merged;
  for (size_t i = 0; i < spans.size(); i += group) {
    merged.push_back({spans[i].begin, spans[std::min(i + group, spans.size()) - 1].end});
  }
  return merged;
}

Slot Index::add(const Entry& entry) {
  if (segments_.empty() || segments_.back().sealed) {
    segments_.push_back({.first_slot = static_cast<Slot>(entries_.size()),
                         .first_row = static_cast<Row>(passages_.size())});
  }
  Segment& segment = segments_.back();
  const Term speaker = speaker_term(entry);
  const uint32_t action = action_of(entry);
  Style style{};
  std::vector<Passage> passages;
  std::vector<Term> terms;
  terms.reserve(kUsualTerms);
  DistinctTerms distinct;
  for (const Span span : passages_of(entry.text)) {
    const auto text = std::string_view(entry.text).substr(span.begin, span.end - span.begin);
    terms.clear();
    const Signs signs = append_terms(text, terms);
    for (const Term term : terms) segment.postings.prefetch(term);
    if (passages.empty()) style = entry_style(entry, text, signs, action != 0);
    distinct.count(terms, passages.empty() ? opening_size(text, style.form) : 0);
    const auto row = static_cast<uint16_t>(segment.rows + passages.size());
    for (size_t i = 0; i < distinct.terms().size(); ++i) {
      segment.postings.add(distinct.terms()[i], {row, distinct.shape(i)});
    }
    if (speaker != 0) segment.postings.add(speaker, {row, 0});
    fingerprints_.push_back(fingerprint_of(entry, text, terms, action));
    for (const Term mark : marks_of(fingerprints_.back(), entry.kind, passages.empty())) {
      if (mark != 0) segment.postings.add(mark, {row, 0});
    }
    passages.push_back({.end = span.end,
                        .terms = static_cast<uint16_t>(terms.size()),
                        .style = passage_style(style, text, signs)});
    if (style.form == Form::kTurn && !terms.empty()) {
      passages.back().style.new_terms = count_new_terms(distinct.terms(), entry);
    }
  }

  catalogue_.add(entry.id, entry.step.value_or(kNoStep), entry.time, labels_of(entry));
  const Slot slot = append(entry.kind, passages);
  pending_.insert(pending_.end(), slot);
  pending_in_sight_.insert(pending_in_sight_.end(), slot);
  count(slot, +1);
  if (segment.rows >= kSegmentRows) seal();
  return slot;
}

// Links in the entry that the catalogue has just been given, still hidden.
Slot Index::append(Kind kind, std::span<const Passage> passages) {
  const auto slot = static_cast<Slot>(entries_.size());
  IndexedEntry entry{.first_row = static_cast<Row>(passages_.size()),
                     .rows = static_cast<uint16_t>(passages.size()),
                     .kind = kind};
  const Labels& labels = catalogue_.labels(slot);
  slots_of_run_.try_emplace(labels.run, SlotRange{slot}).first->second.end = slot + 1;
  Slot& last = last_of_thread_.try_emplace(labels.thread, kNoSlot).first->second;
  entry.previous = last;
  if (last != kNoSlot) entries_[last].next = slot;
  last = slot;
  entries_.push_back(entry);
  for (const Passage& passage : passages) passages_.emplace_back(passage).entry = slot;
  priors_.resize((passages_.size() + kBlockRows - 1) / kBlockRows * kBlockRows, kHidden);
  vectors_.grow(passages_.size());
  segments_.back().rows += passages.size();
  segments_.back().hidden_rows += passages.size();
  return slot;
}

// Shows an entry (+1) or hides it (-1), in the priors and in the statistics of terms.
void Index::count(Slot slot, int sign) {
  const IndexedEntry& entry = entries_[slot];
  for (Row row = entry.first_row; row < entry.first_row + entry.rows; ++row) {
    priors_[row] = sign > 0 ? prior_of(row) : kHidden;
    active_terms_ += static_cast<int64_t>(sign) * passages_[row].terms;
  }
  active_rows_ += static_cast<int64_t>(sign) * entry.rows;
  segment_of(slot).hidden_rows -= static_cast<int64_t>(sign) * entry.rows;
}

int16_t Index::prior_of(Row row) const { return passage_prior(*this, row); }

void Index::set_vectors(Slot slot, std::span<const float> values) {
  if (pending_.erase(slot) == 0) return;
  pending_in_sight_.erase(slot);
  const IndexedEntry& entry = entries_[slot];
  const size_t dim = vectors_.dim();
  for (size_t i = 0; i < entry.rows; ++i) {
    const auto row = static_cast<Row>(entry.first_row + i);
    vectors_.set(row, values.subspan(values.size() == dim ? 0 : i * dim, dim));
  }
  if (entry.status == Status::kActive) vectors_.count(entry.first_row, entry.rows, +1);
}

void Index::set_key_words(Row row, std::span<const Piece> pieces) {
  if (table_ == nullptr) return;
  key_words_.resize(passages_.size());
  key_words_[row] = table_->word_codes().key_words(pieces, SIZE_MAX);
}

void Index::apply(const Change& change) {
  const Slot slot = slot_of(change.entry);
  if (slot == kNoSlot) return;
  IndexedEntry& entry = entries_[slot];
  if (entry.status == change.status) return;
  if (entry.status == Status::kActive) {
    count(slot, -1);
    if (!pending_.contains(slot)) vectors_.count(entry.first_row, entry.rows, -1);
  } else if (change.status == Status::kSuperseded) {
    return;
  }
  entry.status = change.status;
  endings_.push_back({change.number, slot, change.status});
  pending_in_sight_.erase(slot);
  if (change.status == Status::kRetracted) {
    retracted_.push_back(slot);
    if (pending_.contains(slot)) pending_in_sight_.insert(slot);
  } else if (change.status == Status::kPurged) {
    pending_.erase(slot);
    unlink(slot);
    segment_of(slot).holds_purged = true;
  }
}

void Index::unlink(Slot slot) {
  const IndexedEntry& entry = entries_[slot];
  if (entry.previous != kNoSlot) entries_[entry.previous].next = entry.next;
  if (entry.next != kNoSlot) {
    entries_[entry.next].previous = entry.previous;
  } else {
    last_of_thread_[catalogue_.labels(slot).thread] = entry.previous;
  }
}

void Index::seal() {
  if (segments_.empty() || segments_.back().sealed) return;
  segments_.back().postings.seal();
  segments_.back().sealed = true;
}

void Index::refresh() {
  vectors_.encode();
  // In quarters, so that most writes leave the table as it is.
  const auto quarters = 4 * active_terms_ / std::max<size_t>(active_rows_, 1);
  const float mean_length = std::max(1.F, static_cast<float>(quarters) / 4);
  if (mean_length != mean_length_) impacts_ = impacts_at(mean_length);
  mean_length_ = mean_length;
}

void Index::reserve(size_t entries) {
  // Some more, or the first write would move them all.
  const size_t room = entries + entries / 16;
  reserve_to_fill(entries_, room);
  catalogue_.reserve(room);
  reserve_to_fill(passages_, room);
  reserve_to_fill(fingerprints_, room);
  if (vectors_.family() == Family::kTable) reserve_to_fill(key_words_, room);
}

Segment& Index::segment_of(Slot slot) {
  if (slot >= segments_.back().first_slot) return segments_.back();
  return *--std::ranges::upper_bound(segments_, slot, {}, &Segment::first_slot);
}

Span Index::span_of(Row row) const {
  const Passage& passage = passages_[row];
  return {row == entries_[passage.entry].first_row ? 0 : passages_[row - 1].end, passage.end};
}

}  // namespace rankledger
