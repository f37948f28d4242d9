#include "rank/postings.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "rank/bytes.h"

namespace rankledger {
namespace {

// Reads 16 bits at every byte, which vectorises, and looks only at the lanes that hold rows.
uint16_t last_row_of(std::span<const Posting> postings) {
  constexpr size_t kAtOnce = 16;
  constexpr size_t kLanes = kAtOnce * sizeof(Posting) / 2;
  uint16_t highest[2][kLanes] = {};
  for (; postings.size() > kAtOnce; postings = postings.subspan(kAtOnce)) {
    for (size_t odd = 0; odd < 2; ++odd) {
      uint16_t lanes[kLanes];
      std::memcpy(lanes, std::as_bytes(postings).data() + odd, sizeof lanes);
      for (size_t i = 0; i < kLanes; ++i) highest[odd][i] = std::max(highest[odd][i], lanes[i]);
    }
  }
  uint16_t last = 0;
  for (size_t byte = 0; byte < 2 * kLanes; byte += sizeof(Posting)) {
    last = std::max(last, highest[byte % 2][byte / 2]);
  }
  for (const Posting posting : postings) last = std::max(last, uint16_t{posting.row});
  return last;
}

}  // namespace

size_t Postings::slot_of(Term term) const {
  size_t slot = home_of(term, lists_.size());
  while (lists_[slot].term != term && lists_[slot].term != 0) {
    if (++slot == lists_.size()) slot = 0;
  }
  return slot;
}

void Postings::rehash(size_t slots) {
  std::vector<List> old(slots);
  old.swap(lists_);
  for (const List& list : old) {
    if (list.term != 0) lists_[slot_of(list.term)] = list;
  }
}

void Postings::add(Term term, Posting posting) {
  if (2 * terms_ >= lists_.size()) rehash(2 * lists_.size());
  List& list = lists_[slot_of(term)];
  if ((list.size & (list.size - 1)) == 0) {  // It is new, or full.
    terms_ += list.size == 0 ? 1 : 0;
    const size_t moved = postings_.size();
    postings_.resize(moved + std::max<size_t>(1, size_t{2} * list.size));
    std::copy_n(postings_.data() + list.first, list.size, postings_.data() + moved);
    list = {term, static_cast<uint32_t>(moved), list.size};
  }
  postings_[list.first + list.size++] = posting;
}

std::span<const Posting> Postings::find(Term term) const {
  if (!sealed_.empty()) return find_sealed(term);
  const List& list = lists_[slot_of(term)];
  return {postings_.data() + list.first, list.size};
}

std::span<const Posting> Postings::find_sealed(Term term) const {
  const size_t slots = sealed_.size() - 1;
  size_t slot = home_of(term, slots);
  while (sealed_[slot].tag != tag_of(term) && sealed_[slot].tag != 0) {
    if (++slot == slots) slot = 0;
  }
  return {postings_.data() + sealed_[slot].first, postings_.data() + sealed_[slot + 1].first};
}

void Postings::prefetch(Term term) const {
  if (sealed_.empty()) {
    __builtin_prefetch(&lists_[home_of(term, lists_.size())]);
  } else {
    __builtin_prefetch(&sealed_[home_of(term, sealed_.size() - 1)]);
  }
}

void Postings::seal() {
  rehash(terms_ + terms_ / 2 + 1);
  size_t total = 0;
  for (const List& list : lists_) total += list.size;
  std::vector<Posting> packed(total);
  sealed_.reserve(lists_.size() + 1);
  uint32_t first = 0;
  for (const List& list : lists_) {
    std::copy_n(postings_.data() + list.first, list.size, packed.data() + first);
    sealed_.push_back({list.term == 0 ? 0 : tag_of(list.term), first});
    first += list.size;
  }
  sealed_.push_back({0, first});
  postings_ = std::move(packed);
  lists_ = std::vector<List>();
}

void Postings::save(std::string& out) const {
  std::vector<List> open;
  std::vector<Posting> packed;
  for (const List& list : lists_) {
    if (list.term == 0) continue;
    open.push_back({list.term, static_cast<uint32_t>(packed.size()), list.size});
    packed.insert(packed.end(), &postings_[list.first], &postings_[list.first] + list.size);
  }
  put_array<SealedList>(out, sealed_);
  put_array<List>(out, open);
  put_array<Posting>(out, is_sealed() ? postings_ : packed);
}

// Gives each of the packed lists its room to grow.
void Postings::reopen(std::span<const List> lists) {
  const std::vector<Posting> packed = std::exchange(postings_, {});
  reserve_to_fill(postings_, 2 * packed.size());
  lists_.resize(std::max(lists_.size(), std::bit_ceil(2 * lists.size() + 1)));
  size_t taken = 0;
  for (const List& list : lists) {
    expect(list.term != 0 && list.size != 0 && list.size <= packed.size() - taken);
    const size_t first = postings_.size();
    postings_.resize(first + std::bit_ceil(list.size));
    std::copy_n(&packed[taken], list.size, &postings_[first]);
    taken += list.size;
    lists_[slot_of(list.term)] = {list.term, static_cast<uint32_t>(first), list.size};
  }
  terms_ = lists.size();
}

Postings Postings::load(std::string_view& in, size_t rows) {
  Postings loaded;
  loaded.sealed_ = take_array<SealedList>(in);
  const std::vector<List> open = take_array<List>(in);
  loaded.postings_ = take_array<Posting>(in);
  expect(last_row_of(loaded.postings_) < rows);
  if (!loaded.is_sealed()) {
    loaded.reopen(open);
    return loaded;
  }
  const std::vector<SealedList>& lists = loaded.sealed_;
  expect(lists.size() >= 2 && lists.back().first == loaded.postings_.size());
  expect(std::ranges::is_sorted(lists, {}, &SealedList::first));
  // A search for a missing term ends at a free slot.
  expect(std::ranges::find(lists, 0U, &SealedList::tag) < lists.end() - 1);
  return loaded;
}

}  // namespace rankledger
