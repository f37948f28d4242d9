// Which rows of one segment hold each term. It grows until it is sealed, and is then flat.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "text/terms.h"

namespace rankledger {

struct [[gnu::packed]] Posting {
  uint16_t row;   // within the segment
  uint8_t shape;  // how often the term occurs and how long the passage is: see bm25.h
};

class Postings {
 public:
  // A term's rows come in rising order, each once.
  void add(Term term, Posting posting);
  [[nodiscard]] std::span<const Posting> find(Term term) const;
  void prefetch(Term term) const;

  void seal();
  [[nodiscard]] bool is_sealed() const { return !sealed_.empty(); }
  // One that was saved unsealed can grow again once it is loaded.
  void save(std::string& out) const;
  // Throws BadSegment.
  static Postings load(std::string_view& in, size_t rows);

 private:
  struct List {
    Term term = 0;  // 0 in a free slot
    uint32_t first = 0, size = 0;
  };
  // Once sealed, a list ends where the next slot's begins, and 32 more bits of its term identify
  // it.
  struct SealedList {
    uint32_t tag, first;
  };
  static size_t home_of(Term term, size_t slots) { return ((term >> 32) * slots) >> 32; }
  static uint32_t tag_of(Term term) { return static_cast<uint32_t>(term >> 7) | 1; }
  [[nodiscard]] std::span<const Posting> find_sealed(Term term) const;
  [[nodiscard]] size_t slot_of(Term term) const;
  void reopen(std::span<const List> lists);
  void rehash(size_t slots);

  std::vector<List> lists_ = std::vector<List>(64);
  std::vector<SealedList> sealed_;  // and one more, for the end of the last
  size_t terms_ = 0;
  // While it grows, a list has room up to the next power of two, and moves to the end when full.
  std::vector<Posting> postings_;
};

}  // namespace rankledger
