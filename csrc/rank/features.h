// The formula: a weighted sum of named features, written once for the fast and the exact path.
// docs/ranking.md defines each feature, and bench/fit.py fits the weights.
#pragma once

#include <array>
#include <string_view>

#include "rank/surroundings.h"

namespace rankledger {

struct Feature {
  std::string_view name;
  float weight;
};

enum FeatureIndex : uint8_t {
  kLexical,
  kSemantic,
  kClosest,
  kRareTerms,
  kIdentifiers,
  kBuried,
  kNeighbours,
  kCoverage,
  kTopic,
  kSource,
  kTime,
  kChange,
  kValue,
  kNamedStep,
  // The rest do not depend on the query. Their sum is a passage's prior.
  kKind,
  kSettled,
  kTentativeWords,
  kLongTurn,
  kShortTurn,
  kQuestion,
  kAdvice,
};

inline constexpr auto kFeatures = std::to_array<Feature>({
    {"lexical", 1.8F},     {"semantic", 2.4F},    {"closest", 3.2F},     {"rare terms", 2.5F},
    {"identifiers", 1.2F}, {"buried", 8.0F},      {"neighbours", 0.35F}, {"coverage", 2.2F},
    {"topic", 2.2F},       {"source", 1.6F},      {"time", 1.9F},        {"change", 1.7F},
    {"value", 1.6F},       {"named step", 30.0F}, {"kind", 0.8F},        {"settled", 1.8F},
    {"tentative", -2.2F},  {"long turn", -0.6F},  {"short turn", -0.4F}, {"question", -0.4F},
    {"advice", -0.4F},
});

// Each feature's weighted value, then the review's adjustments. They sum to the score.
using Reasons = std::array<float, kFeatures.size() + kAdjustmentNames.size()>;

// A score of one, in priors and in the dense estimate.
inline constexpr float kScoreUnit = 128;

// The part of a passage's score that does not depend on the query, packed as kernels.h says.
int16_t passage_prior(const Index& index, Row row);
inline float prior_score(int16_t prior) {
  return static_cast<float>(prior >> kPriorShift) * (1 / kScoreUnit);
}

// What an entry's best passage is chosen by.
inline float passage_score(const Match& match, int16_t prior) {
  return kFeatures[kLexical].weight * match.lexical + kFeatures[kSemantic].weight * match.semantic +
         prior_score(prior);
}

class Formula {
 public:
  // Sets the weights for the query of `evidence`, whose norms are known.
  void start(const Evidence& evidence);

  // The dense estimate, which sees only a row and the two rows beside it. It decides which entries
  // get the whole formula.
  [[nodiscard]] Blend estimate() const;
  // Adds the entries that may score well for a reason that the dense estimate cannot see.
  // `slots` come as the entries whose estimates reach `bar`.
  void nominate(const int16_t* estimates, int bar, std::vector<Slot>& slots) const;
  // The score of an entry in view.
  [[nodiscard]] float score(Slot slot, Matches& matches) const;
  // The same with the scan's cosines for its neighbours. They weigh little, so it is nearly as
  // good, for a third of the vectors read.
  [[nodiscard]] float rough_score(Slot slot, const Match& own, const Matches& matches) const;
  // The score, and its parts.
  float explain(Slot slot, Matches& matches, Reasons& reasons) const;

 private:
  using Values = std::array<float, kKind>;

  // Sums a number for each of the query's terms in a set, four terms at a time.
  class TermSums {
   public:
    void fill(const std::array<float, kTermBits>& numbers);
    float operator()(uint16_t terms) const {
      return sums_[0][terms & 15] + sums_[1][terms >> 4 & 15] + sums_[2][terms >> 8 & 15] +
             sums_[3][terms >> 12];
    }

   private:
    std::array<std::array<float, 16>, kTermBits / 4> sums_{};
  };

  [[nodiscard]] Values values_of(Slot slot, const Match& own, float lent,
                                 Surroundings around) const;
  [[nodiscard]] Values values_of(Slot slot, const Match& own, Matches& matches) const;
  [[nodiscard]] float sum(const Values& values, Row row) const;
  void add_surroundings(const int16_t* estimates, int bar, std::vector<Slot>& slots) const;
  [[nodiscard]] float buried(Row row) const;
  [[nodiscard]] bool is_named_step(Slot slot) const;

  const Evidence* evidence_ = nullptr;
  Values weights_{};  // those of kFeatures, each scaled by how far it applies to this query
  TermSums share_, rarity_, identifiers_;
  float notes_share_ = 0;  // of the query, in the nearest note that holds the most of it
};

}  // namespace rankledger
