#include "rank/postings.h"

#include <algorithm>
#include <bit>

#include "rank/bytes.h"

namespace rankledger {

size_t Postings::slot_of(Term term) const {
  size_t slot = home_of(term);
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

Posting& Postings::add(Term term, uint16_t row, bool& is_new) {
  if (2 * terms_ >= lists_.size()) rehash(2 * lists_.size());
  List& list = lists_[slot_of(term)];
  is_new = list.size == 0 || postings_[list.first + list.size - 1].row != row;
  if (is_new) {
    if (list.size == 0) {
      list.term = term;
      ++terms_;
    }
    if (list.size == 0 || std::has_single_bit(list.size)) {
      const size_t moved = postings_.size();
      postings_.resize(moved + std::max<size_t>(1, size_t{2} * list.size));
      std::copy_n(postings_.data() + list.first, list.size, postings_.data() + moved);
      list.first = static_cast<uint32_t>(moved);
    }
    postings_[list.first + list.size++] = {row, 0};
  }
  return postings_[list.first + list.size - 1];
}

std::span<const Posting> Postings::find(Term term) const {
  const List& list = lists_[slot_of(term)];
  return {postings_.data() + list.first, list.size};
}

void Postings::prefetch(Term term) const { __builtin_prefetch(&lists_[home_of(term)]); }

void Postings::seal() {
  rehash(terms_ + terms_ / 3 + 1);
  size_t total = 0;
  for (const List& list : lists_) total += list.size;
  std::vector<Posting> packed(total);
  uint32_t first = 0;
  for (List& list : lists_) {
    std::copy_n(postings_.data() + list.first, list.size, packed.data() + first);
    list.first = list.size == 0 ? 0 : first;
    first += list.size;
  }
  postings_ = std::move(packed);
}

void Postings::save(std::string& out) const {
  put_array<List>(out, lists_);
  put_array<Posting>(out, postings_);
}

Postings Postings::load(std::string_view& in, size_t rows) {
  Postings loaded;
  loaded.lists_ = take_array<List>(in);
  loaded.postings_ = take_array<Posting>(in);
  for (const List& list : loaded.lists_) {
    expect(size_t{list.first} + list.size <= loaded.postings_.size());
    loaded.terms_ += list.term != 0 ? 1 : 0;
  }
  expect(loaded.terms_ < loaded.lists_.size());  // A search for a missing term ends at a free slot.
  uint16_t last_row = 0;
  for (const Posting& posting : loaded.postings_)
    last_row = std::max(last_row, uint16_t{posting.row});
  expect(last_row < rows);
  return loaded;
}

}  // namespace rankledger
