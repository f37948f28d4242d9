// Word by word, how near a passage comes to the sub-goal. A vector stands for a whole text, in
// which one apt word ("puppy" for "dog") is lost among the rest.
#pragma once

#include "rank/view.h"

namespace rankledger {

class NearWords {
 public:
  struct Values {
    float own = 0;     // the share of the sub-goal's weight that has a near word in the passage
    float around = 0;  // the same, with the entries around it
    float phrase = 0;  // grows with the near words that stand side by side in it
  };

  void start(const Index& index, const View& view, std::string_view subgoal);
  [[nodiscard]] bool applies() const { return index_ != nullptr; }
  [[nodiscard]] bool applies_to(Row row) const {
    return applies() && index_->key_words(row).count != 0;
  }

  // A word that most of the best passages have tells them apart little, so it weighs less.
  static constexpr size_t kMostContrasted = 40;
  void contrast(std::span<const Row> best);
  // Call `contrast` first.
  [[nodiscard]] Values values(Row row, bool looks_around) const;

 private:
  using Nearness = std::array<uint8_t, kAskedWords>;
  struct Compared {
    Nearness nearness;
    uint32_t pairs;
  };

  const Compared& compare(Row row) const;
  [[nodiscard]] float share_of(const Nearness& nearness) const;

  const Index* index_ = nullptr;
  const View* view_ = nullptr;
  AskedCodes asked_{};
  std::array<float, kAskedWords> weights_{};
  std::array<int16_t, kAskedWords> shares_{};
  // By row, modulo their size. The best entries are often each other's neighbours.
  static constexpr size_t kRemembered = 512;
  mutable std::array<Row, kRemembered> rows_{};
  mutable std::array<Compared, kRemembered> compared_{};
};

}  // namespace rankledger
