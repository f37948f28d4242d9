// Word by word, how near a passage comes to the sub-goal. A table's vector is a sum, in which one
// apt word ("puppy" for "dog") is lost among the rest.
#pragma once

#include "rank/index.h"

namespace rankledger {

class NearWords {
 public:
  void start(const Index& index, std::string_view subgoal);
  [[nodiscard]] bool applies() const { return index_ != nullptr; }

  void prefetch(Row row) const;
  // The share of the sub-goal's weight that has a near word in the row.
  [[nodiscard]] float value(Row row) const;

 private:
  const Index* index_ = nullptr;
  AskedCodes asked_{};
  std::array<float, kAskedWords> shares_{};
};

}  // namespace rankledger
