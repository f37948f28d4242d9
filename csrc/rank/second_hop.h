// How near a passage is to the best hits. What answers a question together is often alike, though
// only a part of it has the question's words.
#pragma once

#include "rank/matches.h"

namespace rankledger {

inline constexpr size_t kHitsHoppedFrom = 3;

class SecondHop {
 public:
  // With no rows, every value is 0.
  void start(const Vectors& vectors, std::span<const Row> best) {
    vectors_ = best.empty() ? nullptr : &vectors;
    if (vectors_ != nullptr) vectors.average(best, mean_);
  }

  [[nodiscard]] float value(const Match& own) const {
    constexpr float kCosineOfBestMatch = 0.5F;  // for a row that has no vector yet
    if (vectors_ == nullptr) return 0;
    return vectors_->has(own.row) ? vectors_->cosine(mean_, own.row)
                                  : kCosineOfBestMatch * own.lexical;
  }

 private:
  const Vectors* vectors_ = nullptr;
  Probe::Quantised mean_;
};

}  // namespace rankledger
