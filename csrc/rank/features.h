// The formula: a weighted sum of named features, written once for the fast and the exact path.
#pragma once

#include <array>

#include "rank/candidate.h"
#include "rank/exact_words.h"
#include "rank/named_steps.h"
#include "rank/named_time.h"
#include "rank/near_words.h"
#include "rank/second_hop.h"
#include "rank/surroundings.h"

namespace rankledger {

// A score of one, in priors and in the dense estimate.
inline constexpr float kScoreUnit = 128;

// The part of a passage's score that does not depend on the query, packed as kernels.h says.
int16_t passage_prior(const Index& index, Row row);
inline float prior_score(int16_t prior) {
  return static_cast<float>(prior >> kPriorShift) * (1 / kScoreUnit);
}

// What an entry's best passage is chosen by.
inline float passage_score(const Match& match, int16_t prior) {
  constexpr float kOfTerms = 1.8F, kOfMeaning = 2.4F;  // near the weights of either embedder
  return kOfTerms * match.lexical + kOfMeaning * match.semantic + prior_score(prior);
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
  // The score of an entry in view, before single words are compared.
  struct Guess {
    float score;
    float stand_in;  // the part of it that stands in for near words
  };
  [[nodiscard]] Guess guess(Slot slot, Matches& matches) const;
  // The same with the scan's cosines for its neighbours. They weigh little, so it is nearly as
  // good, for a third of the vectors read.
  [[nodiscard]] float rough_score(Slot slot, const Match& own, const Matches& matches) const;
  // From here on, scores include the second hop from these rows.
  void hop_from(std::span<const Row> best);
  [[nodiscard]] bool hops() const { return weights_[kSecondHop] != 0; }
  [[nodiscard]] float hop_score(const Match& own) const {
    return weights_[kSecondHop] * second_hop_.value(own);
  }
  [[nodiscard]] NearWords& near_words() { return near_words_; }
  [[nodiscard]] float with_words_compared(Row row, const Guess& guess) const;
  // The score, and its parts.
  float explain(Slot slot, Matches& matches, Reasons& reasons) const;

 private:
  using Values = std::array<float, kKind>;

  // The matches of the entries to either side, each as its lexical and semantic values together.
  struct Lent {
    float before = 0, after = 0;
  };

  void set_weights();
  void weigh_terms();
  [[nodiscard]] Values values_of(Slot slot, const Match& own, Lent lent, Surroundings around) const;
  [[nodiscard]] Values values_of(Slot slot, const Match& own, Matches& matches) const;
  [[nodiscard]] float sum(const Values& values, const Values& weights, Row row) const;
  void add_surroundings(const int16_t* estimates, int bar, std::vector<Slot>& slots) const;
  [[nodiscard]] float buried(Row row) const;

  const Evidence* evidence_ = nullptr;
  Values weights_{};  // those of kFeatures, each scaled by how far it applies to this query
  struct {
    float lexical, semantic, coverage;
  } stand_in_{};
  Values rough_weights_{};  // with `stand_in_` added
  NearWords near_words_;
  ExactWords exact_words_;
  NamedSteps named_steps_;
  NamedTime named_time_;
  SecondHop second_hop_;
  TermSums share_, rarity_, identifiers_;
  float notes_share_ = 0;  // of the query, in the nearest note that holds the most of it
};

}  // namespace rankledger
