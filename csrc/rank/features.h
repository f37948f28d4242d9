// The formula: a weighted sum of named features, written once for the fast and the exact path.
#pragma once

#include <array>
#include <string_view>

#include "rank/matches.h"

namespace rankledger {

struct Feature {
  std::string_view name;
  float weight;
};

enum FeatureIndex : uint8_t {
  kLexical,
  kSemantic,
  kNeighbours,
  kCoverage,
  kSource,
  kFirstMention,
  kTooLong,
  kTooShort,
};

inline constexpr auto kFeatures = std::to_array<Feature>({
    {"lexical", 2.0F},
    {"semantic", 1.75F},
    {"neighbours", 0.3F},
    {"coverage", 1.2F},
    {"source", 2.0F},
    {"first mention", 1.3F},
    {"too long", -0.8F},
    {"too short", -1.0F},
});

// Each feature's weighted value, then the review's adjustments. They sum to the score.
using Reasons = std::array<float, kFeatures.size() + kAdjustmentNames.size()>;

// A score of one, in priors and in the dense estimate.
inline constexpr float kScoreUnit = 512;

// The part of a passage's score that does not depend on the query.
int16_t passage_prior(const IndexedEntry& entry, const Passage& passage);

// What an entry's best passage is chosen by.
inline float passage_score(const Match& match, int16_t prior) {
  return kFeatures[kLexical].weight * match.lexical + kFeatures[kSemantic].weight * match.semantic +
         static_cast<float>(prior) * (1 / kScoreUnit);
}

// An entry's speaker is indexed as a term of its own, which sets the flag of its rows' tallies
// when the query names it. 0 for none.
Term speaker_term(const Entry& entry);
inline Term as_speaker(Term term) { return (term * 0x9e3779b97f4a7c15ULL) ^ 0xfffffffe; }

// The weights of the dense estimate, which sees only a row and the two rows beside it. It decides
// which entries get the whole formula, so each weight also stands in for the features that go with
// it.
struct EstimateWeights {
  float lexical, semantic, neighbours, flag;
};
inline constexpr EstimateWeights kEstimateWeights = {
    .lexical = kFeatures[kLexical].weight + kFeatures[kCoverage].weight / 2,
    .semantic = kFeatures[kSemantic].weight,
    .neighbours = 0.2F,
    .flag = kFeatures[kSource].weight};

class Formula {
 public:
  explicit Formula(const Evidence& evidence);

  // Adds the entries that may score well for a reason that the dense estimate cannot see.
  void nominate(std::vector<Slot>& slots) const;
  // Fills in the features of an entry in view, and returns its score.
  float score(Slot slot, Matches& matches, Reasons& reasons) const;
  // The share of the query's weight that these terms hold.
  [[nodiscard]] float share_of(uint16_t terms) const {
    return shares_[0][terms & 15] + shares_[1][terms >> 4 & 15] + shares_[2][terms >> 8 & 15] +
           shares_[3][terms >> 12];
  }

 private:
  const Evidence& evidence_;
  std::array<std::array<float, 16>, kTermBits / 4> shares_{};  // for each four bits of a mask
  std::array<Slot, kTermBits> first_mentions_{};
};

}  // namespace rankledger
