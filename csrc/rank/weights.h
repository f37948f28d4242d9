// The features by name, and their weights. docs/ranking.md defines them; bench/fit.py fits them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "embed/family.h"

namespace rankledger {

enum FeatureIndex : uint8_t {
  kLexical,
  kSemantic,
  kClosest,
  kNearWords,
  kNearPhrase,
  kRareTerms,
  kIdentifiers,
  kExactWords,
  kBuried,
  kNeighbours,
  kAnswer,
  kAnswered,
  kCoverage,
  kNearCoverage,
  kTopic,
  kSecondHop,
  kOpening,
  kSource,
  kTime,
  kChange,
  kValue,
  kAskedValue,
  kUnrelated,
  kNamedStep,
  kNamedTime,
  // The rest do not depend on the query. Their sum is a passage's prior.
  kKind,
  kSettled,
  kTentativeWords,
  kInstruction,
  kHabit,
  kDated,
  kAside,
  kNewTerms,
  kLongTurn,
  kShortTurn,
  kAdvice,
};
inline constexpr size_t kFeatureCount = kAdvice + 1;

struct Feature {
  std::string_view name;
  std::array<float, 2> weight;  // with the shipped table, and with a sentence model
};
extern const std::array<Feature, kFeatureCount> kFeatures;

inline float weight_of(FeatureIndex feature, Family family) {
  return kFeatures[feature].weight[family == Family::kTable ? 0 : 1];
}

}  // namespace rankledger
