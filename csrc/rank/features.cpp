#include "rank/features.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rankledger {
namespace {

// Of the semantic feature. Notes on one subject all come this close, so what lies above tells.
constexpr float kClosestFrom = 0.6F;
// Of the lexical and semantic features together. Below it, a decision gains less for being one.
constexpr float kRelatedFrom = 0.5F;
// Of the query's weight. A long output holds less than this by chance.
constexpr float kBuriedFrom = 0.6F;
// The share of its weight that holds outside conversations.
constexpr float kLeastNeighbours = 0.2F;
constexpr float kLongestTurn = 8;      // in passages; a pasted document loses no more than this
constexpr float kShortTurnTerms = 20;  // A turn of two sentences stands by itself.
constexpr float kUsualNewTerms = 4;
// A conversation's first turns say what it is about. By how many entries come before.
constexpr std::array<float, kTopicReach + 1> kOpeningByPlace = {1, 0.6F, 0.3F, 0.15F, 0};

// For the shortlist: the lexical match whose surroundings are looked at, and the share of the
// weights of topic and coverage that they may gain beyond their estimates.
constexpr float kGoodMatch = 0.45F;
constexpr float kSurroundingsLift = 0.7F;
constexpr size_t kMostRowsOfRareTerm = 64;  // Each is checked for a buried line.
// For the estimate: how much of topic and coverage goes with a row's own match, and with those of
// the rows beside it.
constexpr float kOwnShareOfAround = 0.55F;
constexpr float kAdjacentShareOfAround = 0.3F;
constexpr float kOwnShareOfHop = 0.5F;
// And how much of these two goes with its lexical match.
constexpr float kLexicalShareOfRareTerms = 0.5F;
constexpr float kLexicalShareOfIdentifiers = 0.8F;
// Until single words are compared, other features stand in for these, by how they go together.
struct StandIn {
  FeatureIndex feature;
  float lexical, semantic, coverage;
};
constexpr std::array<StandIn, 3> kStandIns = {{{kNearWords, 0.3F, 0.22F, 0.05F},
                                               {kNearPhrase, 0.48F, 0.28F, 0.1F},
                                               {kNearCoverage, 0.04F, 0.16F, 0.45F}}};

constexpr float kNearlyZero = 1e-9F;  // starts a sum that is divided by

constexpr float one_if(bool condition) { return condition ? 1 : 0; }

using Priors = std::array<float, kFeatureCount - kKind>;

// Weighted, and rounded so that a packed prior holds their sum exactly.
Priors priors_of(const Index& index, Row row) {
  const Passage& passage = index.passages()[row];
  const IndexedEntry& entry = index.entries()[passage.entry];
  const Fingerprint& fingerprint = index.fingerprints()[row];
  const Family family = index.vectors().family();
  Priors priors{};
  const auto set = [&](FeatureIndex feature, float value) {
    priors[feature - kKind] =
        std::rint(value * weight_of(feature, family) * kScoreUnit) / kScoreUnit;
  };
  set(kKind, one_if(entry.kind != Kind::kObservation && entry.kind != Kind::kQuestion));
  if (passage.style.form == Form::kTurn) {
    set(kInstruction, one_if(passage.style.has(kInstructs)));
    set(kHabit, one_if(passage.style.has(kHasHabit)));
    set(kDated, one_if(passage.style.has(kHasTime)));
    set(kAside, one_if(passage.style.has_aside));
    set(kNewTerms, std::log(static_cast<float>(passage.style.new_terms + 1) / kUsualNewTerms));
    set(kLongTurn, std::log(std::min<float>(entry.rows, kLongestTurn)));
    set(kShortTurn,
        std::max(0.F, std::log(kShortTurnTerms / static_cast<float>(passage.terms + 1))));
    set(kAdvice, one_if(passage.style.has(kAdvises)));
  } else if (entry.kind == Kind::kObservation && fingerprint.is_statement()) {
    set(kSettled, one_if(fingerprint.has(kSettles) && !fingerprint.has(kTentative)));
    set(kTentativeWords, one_if(fingerprint.has(kTentative)));
  }
  return priors;
}

bool only_asks(const Index& index, Slot slot) {
  return index.passages()[index.entries()[slot].first_row].style.has(kOnlyAsks);
}

bool has_asked_value(const Evidence& evidence, Row row) {
  const Fingerprint& held = evidence.index->fingerprints()[row];
  return (evidence.query.signs.asks_number ? held.numbers : held.names) != 0;
}

float lent_by(const Match& neighbour) { return neighbour.lexical + neighbour.semantic; }

int16_t to_factor(float value) { return static_cast<int16_t>(std::min(value * 32768, 32767.F)); }
int16_t to_units(float score) { return static_cast<int16_t>(score * kScoreUnit); }

}  // namespace

int16_t passage_prior(const Index& index, Row row) {
  const Priors priors = priors_of(index, row);
  const int units = to_units(std::accumulate(priors.begin(), priors.end(), 0.F));
  return static_cast<int16_t>(units * (1 << kPriorShift) |
                              (index.passages()[row].style.tags & kPriorTags));
}

void Formula::start(const Evidence& evidence) {
  evidence_ = &evidence;
  near_words_.start(*evidence.index, evidence.view, evidence.query.text);
  set_weights();
  weigh_terms();
  exact_words_.find(evidence);
  named_steps_.find(evidence);
  named_time_.start(evidence, share_);
}

void Formula::set_weights() {
  const Index& index = *evidence_->index;
  const Query& query = evidence_->query;
  const Norms& norms = evidence_->norms;
  for (size_t i = 0; i < weights_.size(); ++i)
    weights_[i] = weight_of(static_cast<FeatureIndex>(i), index.vectors().family());
  weights_[kClosest] *= norms.notes;
  weights_[kBuried] *= std::sqrt(norms.notes);  // One near note is enough to bury a line.
  weights_[kValue] *= norms.notes;
  weights_[kUnrelated] *= norms.notes;
  weights_[kNeighbours] *= std::max(norms.turns, kLeastNeighbours);
  weights_[kCoverage] *= norms.turns;
  weights_[kNearCoverage] *= std::sqrt(norms.turns);
  weights_[kNearPhrase] *= 1 - norms.notes;
  weights_[kTopic] *= norms.turns;
  weights_[kSecondHop] *= norms.turns;
  weights_[kOpening] *= norms.turns * one_if(index.catalogue().stretches().size() > 1);
  weights_[kTime] *= one_if(query.signs.asks_time);
  weights_[kAskedValue] *=
      (norms.turns + norms.notes) * one_if(query.signs.asks_name || query.signs.asks_number);
  weights_[kChange] *= one_if(query.signs.has_change);

  // A table that knows none of the sub-goal's words has little to say of its meaning either.
  const bool has_meaning = near_words_.applies() || index.vectors().family() != Family::kTable;
  stand_in_ = {};
  for (const StandIn& each : kStandIns) {
    const float weight = weights_[each.feature];
    stand_in_.lexical += weight * each.lexical;
    stand_in_.semantic += weight * each.semantic * one_if(has_meaning);
    stand_in_.coverage += weight * each.coverage * norms.turns;
  }
  rough_weights_ = weights_;
  rough_weights_[kLexical] += stand_in_.lexical;
  rough_weights_[kSemantic] += stand_in_.semantic;
  rough_weights_[kCoverage] += stand_in_.coverage;
}

void Formula::weigh_terms() {
  const Query& query = evidence_->query;
  std::array<float, kTermBits> shares{};
  std::array<float, kTermBits> rarities{};
  std::array<float, kTermBits> identifiers{};
  float identified = kNearlyZero;
  float known = kNearlyZero;
  float unknown = 0;
  for (size_t i = 0; i < query.terms.size(); ++i) {
    const QueryTerm& term = query.terms[i];
    if (term.count == 0) {
      unknown += term.weight;
    } else if (i < std::min(query.scored, kTermBits)) {
      known += shares[i] = term.weight;
      rarities[i] = term.weight / static_cast<float>(term.count);
      if (term.is_identifier) identified += identifiers[i] = term.weight;
    }
  }
  for (float& share : shares) share /= known;
  for (float& rarity : rarities) rarity /= known + unknown;
  for (float& share : identifiers) share /= identified;
  identifiers_.fill(identifiers);
  share_.fill(shares);
  rarity_.fill(rarities);
  notes_share_ = 0;
  for (const uint16_t terms : evidence_->norms.terms_of_notes)
    notes_share_ = std::max(notes_share_, share_(terms));
}

float Formula::with_words_compared(Row row, const Guess& guess) const {
  if (!near_words_.applies_to(row)) return guess.score;
  const NearWords::Values near = near_words_.values(row, weights_[kNearCoverage] != 0);
  return guess.score - guess.stand_in + weights_[kNearWords] * near.own +
         weights_[kNearPhrase] * near.phrase + weights_[kNearCoverage] * near.around;
}

[[gnu::always_inline]] inline Formula::Values Formula::values_of(Slot slot, const Match& own,
                                                                 Lent lent,
                                                                 Surroundings around) const {
  const Evidence& evidence = *evidence_;
  const Index& index = *evidence.index;
  const IndexedEntry& entry = index.entries()[slot];
  const int16_t tags = evidence.view.priors()[own.row];
  Values values;
  values[kLexical] = own.lexical;
  values[kSemantic] = own.semantic;
  values[kClosest] = std::max(0.F, own.semantic - kClosestFrom) * (1 / (1 - kClosestFrom));
  values[kNearWords] = values[kNearPhrase] = values[kNearCoverage] = 0;
  values[kRareTerms] = rarity_(own.terms);
  values[kIdentifiers] = identifiers_(own.terms);
  values[kExactWords] = one_if(exact_words_.holds(slot, own));
  values[kBuried] = entry.rows > 1 ? buried(own.row) : 0;
  values[kNeighbours] = lent.before + lent.after;
  const float lacking = lent.before - lent_by(own);
  values[kAnswer] =
      lent.before > 0 && lacking > 0 && only_asks(index, entry.previous) ? lacking : 0;
  const bool is_answered = lent_by(own) > 0 && entry.next != kNoSlot && only_asks(index, slot);
  values[kAnswered] = is_answered ? lent_by(own) : 0;
  values[kCoverage] = share_(own.terms | around.tallies >> kTallyTermShift);
  values[kTopic] =
      std::max(own.lexical, static_cast<float>(around.best_tally) * evidence.norms.per_tally);
  values[kSecondHop] = second_hop_.value(own);
  values[kOpening] = kOpeningByPlace[around.earlier];
  values[kSource] = one_if(own.flag);
  values[kTime] = one_if((tags & kHasTime) != 0);
  values[kChange] = one_if((tags & kMakesChange) != 0);
  values[kValue] = one_if((tags & kHasValue) != 0);
  values[kAskedValue] = one_if(weights_[kAskedValue] != 0 && has_asked_value(evidence, own.row));
  values[kUnrelated] = std::max(0.F, prior_score(tags)) *
                       std::clamp(1 - lent_by(own) * (1 / kRelatedFrom), 0.F, 1.F);
  values[kNamedStep] = one_if(named_steps_.holds(slot));
  values[kNamedTime] = named_time_.value(slot, own);
  return values;
}

// One line hardly shows in the vector of a long passage, so beside notes its terms must tell.
float Formula::buried(Row row) const {
  const float share = share_(evidence_->tallies[row] >> kTallyTermShift);
  return std::max(0.F, share - notes_share_) * std::max(0.F, share - kBuriedFrom) *
         (1 / (1 - kBuriedFrom));
}

Formula::Values Formula::values_of(Slot slot, const Match& own, Matches& matches) const {
  const IndexedEntry& entry = evidence_->index->entries()[slot];
  const Lent lent = {lent_by(matches.of(entry.previous)), lent_by(matches.of(entry.next))};
  return values_of(slot, own, lent, surroundings_of(*evidence_, slot));
}

// In two chains, since each addition waits for the one before it.
[[gnu::always_inline]] inline float Formula::sum(const Values& values, const Values& weights,
                                                 Row row) const {
  std::array<float, 2> sums = {prior_score(evidence_->view.priors()[row]), 0};
#pragma GCC unroll 32
  for (size_t i = 0; i < values.size(); ++i) sums[i % 2] += values[i] * weights[i];
  return sums[0] + sums[1];
}

Formula::Guess Formula::guess(Slot slot, Matches& matches) const {
  const Match own = matches.of(slot);
  const Values values = values_of(slot, own, matches);
  return {.score = sum(values, rough_weights_, own.row),
          .stand_in = stand_in_.lexical * own.lexical + stand_in_.semantic * own.semantic +
                      stand_in_.coverage * values[kCoverage]};
}

float Formula::rough_score(Slot slot, const Match& own, const Matches& matches) const {
  const Evidence& evidence = *evidence_;
  const IndexedEntry& entry = evidence.index->entries()[slot];
  const auto lent_from = [&](Slot other) {
    return evidence.view.shows(other) ? lent_by(matches.work_out(other, Precision::kEstimated)) : 0;
  };
  const Lent lent = {lent_from(entry.previous), lent_from(entry.next)};
  const Surroundings around =
      evidence.norms.turns > 0 ? surroundings_of(evidence, slot) : Surroundings{};
  return sum(values_of(slot, own, lent, around), rough_weights_, own.row);
}

void Formula::hop_from(std::span<const Row> best) {
  second_hop_.start(evidence_->index->vectors(), best);
}

float Formula::explain(Slot slot, Matches& matches, Reasons& reasons) const {
  const Match own = matches.of(slot);
  Values values = values_of(slot, own, matches);
  const bool is_compared = near_words_.applies_to(own.row);
  if (is_compared) {
    const NearWords::Values near = near_words_.values(own.row, weights_[kNearCoverage] != 0);
    values[kNearWords] = near.own;
    values[kNearPhrase] = near.phrase;
    values[kNearCoverage] = near.around;
  }
  const Values& weights = is_compared ? weights_ : rough_weights_;
  std::ranges::transform(values, weights, reasons.begin(), std::multiplies());
  std::ranges::copy(priors_of(*evidence_->index, own.row), reasons.begin() + kKind);
  return sum(values, weights, own.row);
}

// Each weight also stands in for a part of the features that go with its own.
Blend Formula::estimate() const {
  const Norms& norms = evidence_->norms;
  const float semantic =
      rough_weights_[kSemantic] + weights_[kClosest] + weights_[kSecondHop] * kOwnShareOfHop;
  const float around = rough_weights_[kCoverage] + weights_[kTopic];
  const float lexical =
      rough_weights_[kLexical] + around * kOwnShareOfAround +
      weights_[kRareTerms] * kLexicalShareOfRareTerms +
      weights_[kIdentifiers] * identifiers_(UINT16_MAX) * kLexicalShareOfIdentifiers +
      weights_[kExactWords] * one_if(exact_words_.is_one_word());
  const float neighbours = 2 * weights_[kNeighbours] + around * kAdjacentShareOfAround;
  const int asked =
      (weights_[kTime] > 0 ? kHasTime : 0) | (weights_[kChange] > 0 ? kMakesChange : 0);
  return {.cosine = to_factor(semantic * norms.per_cosine * kScoreUnit / kCosineUnit),
          .lexical = to_factor(lexical * norms.per_tally * kScoreUnit),
          .neighbours = to_factor(neighbours / (semantic + lexical)),
          .flag = to_units(weights_[kSource]),
          .tags = {
              {static_cast<int16_t>(asked), to_units(std::max(weights_[kTime], weights_[kChange]))},
              {kHasValue, to_units(weights_[kValue])}}};
}

// The estimate cannot see that an entry is a few steps from a good match. Adds those whose estimate
// would reach the bar if it did.
void Formula::add_surroundings(const int16_t* estimates, int bar, std::vector<Slot>& slots) const {
  const Evidence& evidence = *evidence_;
  const IndexedEntry* const entries = evidence.index->entries().data();
  const float lift_per_tally = (weights_[kTopic] + rough_weights_[kCoverage]) * kSurroundingsLift *
                               evidence.norms.per_tally * kScoreUnit;
  const auto least_tally = static_cast<uint32_t>(kGoodMatch / evidence.norms.per_tally);
  for (size_t i = 0, picked = slots.size(); i < picked; ++i) {
    const IndexedEntry& match = entries[slots[i]];
    const uint32_t tally = best_tally_of(evidence, match);
    if (tally < least_tally) continue;
    const int lowered_bar = bar - static_cast<int>(lift_per_tally * static_cast<float>(tally));
    if (is_in_plain_rows(*evidence.index, slots[i])) {
      for (int distance = -kTopicReach; distance <= kTopicReach; ++distance) {
        const int estimate = estimates[match.first_row + distance];
        if (estimate >= lowered_bar) slots.push_back(slots[i] + distance);
      }
      continue;
    }
    for (const auto direction : {&IndexedEntry::previous, &IndexedEntry::next}) {
      Slot slot = match.*direction;
      for (int distance = 1; distance <= kTopicReach && slot != kNoSlot; ++distance) {
        const int16_t* const first = estimates + entries[slot].first_row;
        const int best = *std::max_element(first, first + entries[slot].rows);
        if (best >= lowered_bar) slots.push_back(slot);
        slot = entries[slot].*direction;
      }
    }
  }
}

void Formula::nominate(const int16_t* estimates, int bar, std::vector<Slot>& slots) const {
  const size_t picked = slots.size();
  if (evidence_->norms.turns > 0 && evidence_->norms.per_tally > 0)
    add_surroundings(estimates, bar, slots);
  for (size_t i = 0; i < picked; ++i) {
    if (only_asks(*evidence_->index, slots[i]))
      slots.push_back(evidence_->index->entries()[slots[i]].next);
  }
  const Query& query = evidence_->query;
  for (size_t i = 0; i < std::min(query.scored, kTermBits); ++i) {
    if (query.terms[i].count == 1) slots.push_back(query.terms[i].first);
  }
  if (weights_[kBuried] > 0 && query.scored > 0 && query.terms[0].count <= kMostRowsOfRareTerm) {
    query.for_each_row(*evidence_->index, query.terms[0], [&](Row row) {
      if (buried(row) > 0) slots.push_back(evidence_->index->passages()[row].entry);
    });
  }
  slots.insert(slots.end(), exact_words_.calls().begin(), exact_words_.calls().end());
  slots.insert(slots.end(), named_steps_.slots().begin(), named_steps_.slots().end());
  named_time_.nominate(estimates, weights_[kNamedTime] * kScoreUnit, bar, slots);
}

}  // namespace rankledger
