// A passage's terms, each once and with the shape of its posting.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "rank/bm25.h"
#include "text/terms.h"

namespace rankledger {

class DistinctTerms {
 public:
  // The first `opening` terms are those of the entry's opening.
  void count(std::span<const Term> all, size_t opening) {
    places_.assign(std::bit_ceil(8 * all.size() + 1), 0);
    terms_.resize(all.size() + 1);
    counts_.assign(all.size() + 1, 0);
    const size_t mask = places_.size() - 1;
    uint32_t found = 0;
    opening_ = 0;
    for (size_t i = 0; i < all.size(); ++i) {
      terms_[0] = all[i];  // so that a free place ends the search too, with no branch of its own
      size_t at = all[i] >> 32 & mask;
      while (terms_[places_[at]] != all[i]) at = (at + 1) & mask;
      const uint32_t is_new = places_[at] == 0 ? 1 : 0;
      found += is_new;
      const uint32_t place = places_[at] += -is_new & found;
      terms_[place] = all[i];
      ++counts_[place];
      if (i < opening) opening_ = found;
    }
    terms_.resize(found + 1);
    length_ = shape_of_length(all.size());
  }

  [[nodiscard]] std::span<const Term> terms() const { return std::span(terms_).subspan(1); }
  [[nodiscard]] uint8_t shape(size_t place) const {
    const auto repeats = std::min<uint32_t>(counts_[place + 1] - 1, kShapeCount);
    return static_cast<uint8_t>(length_ | repeats | (place < opening_ ? kShapeOpens : 0));
  }

 private:
  std::vector<uint32_t> places_;  // open addressing; a place in the two below, or 0
  std::vector<Term> terms_;
  std::vector<uint32_t> counts_;
  size_t opening_ = 0;
  uint8_t length_ = 0;
};

}  // namespace rankledger
