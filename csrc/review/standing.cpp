// A fact or a decision, against a passing remark or talk that matches the sub-goal as well.
#include <algorithm>
#include <limits>

#include "review/contrast.h"
#include "review/rules.h"

namespace rankledger {
namespace {

constexpr size_t kMostComparedWith = 4;
// No stance makes up for a far worse match, and the fit has seen few of those.
constexpr float kWidestScoreGap = 12;
// In a conversation all is talk, and the ranking has already weighed each turn by its neighbours.
constexpr float kShareOfConversation = 0.5F;
// Standing is damped, lest it outweigh a better match, but "what did we choose?" asks for it.
constexpr float kTrustIfAskedFor = 2;

struct BestOfShort {
  float score = std::numeric_limits<float>::lowest();
  float cosine = -1;
  float share = 0;
};

StandingInputs inputs_of(Contenders& contenders, const Item& item, const BestOfShort& best) {
  bool is_outdated = false;
  float likest = 0;
  for (const Item& other : contenders.first(kMostComparedWith)) {
    if (&other == &item) continue;
    is_outdated |= (item.terms & ~other.terms) == 0 && contenders.is_later(other, item);
    likest = std::max(likest, contenders.cosine_between(item.row, other.row));
  }
  const Fingerprint& fingerprint = *item.fingerprint;
  const float share = contenders.share_of(item.terms);
  const Stances& asked = contenders.subgoal_stances();
  return {.changes = odds_of(fingerprint.stances, kChanges),
          .corrects = odds_of(fingerprint.stances, kCorrects),
          .settles = odds_of(fingerprint.stances, kSettles),
          .is_tentative = odds_of(fingerprint.stances, kTentative),
          .talks = odds_of(fingerprint.stances, kTalks),
          .states = odds_of(fingerprint.stances, kStates),
          .asks_for_choice = odds_of(asked, kSettles),
          .asks_for_talk = odds_of(asked, kTalks),
          .asks_about_event = odds_of(asked, kAsksEvent),
          .score_gap = std::min(best.score - item.candidate->score, kWidestScoreGap),
          .cosine_gap = best.cosine - item.cosine,
          .share_gap = best.share - share,
          .cosine = item.cosine,
          .share = share,
          .lexical = contenders.evidence().estimate(item.row).lexical,
          .lacks_a_name = flag(contenders.loses_a_name(kAllTerms, item.terms)),
          .is_decision = flag(item.kind == Kind::kDecision),
          .has_other_kind = flag(item.kind == Kind::kFinding || item.kind == Kind::kCommitment),
          .has_names = flag(fingerprint.names != 0),
          .has_numbers = flag(fingerprint.numbers != 0),
          .log_size = fingerprint.log_size(),
          .is_outdated = flag(is_outdated),
          .among_turns = contenders.evidence().norms.turns,
          .likest_cosine = likest};
}

using Weighed = std::pair<Item*, float>;

// News of the write timeout has no standing against the read timeout, when that is asked for.
void keep_twin_behind(Contenders& contenders, std::span<Weighed> weighed) {
  const auto& [matched, matched_score] = *std::ranges::max_element(
      weighed, {}, [](const Weighed& one) { return one.first->candidate->score; });
  auto& [winner, score] = *std::ranges::max_element(weighed, {}, &Weighed::second);
  if ((matched->terms & ~winner->terms) != 0 &&
      differ_in_qualifier(contenders.text(*matched), contenders.text(*winner),
                          contenders.evidence().query.terms)) {
    score = matched_score + winner->candidate->score - matched->candidate->score;
  }
}

// The fit goes by an entry's own words, and would undo what its time or a question before it says.
bool is_found_by_its_place(const Contenders& contenders, const Candidate& candidate) {
  const Form form = contenders.evidence().index->passages()[candidate.row].style.form;
  return candidate.reasons[kNamedTime] > 0 ||
         (candidate.reasons[kAnswer] > 0 && form == Form::kTurn);
}

}  // namespace

void weigh_standing(Contenders& contenders) {
  if (contenders.evidence().norms.turns > kShareOfConversation ||
      contenders.subgoal_stances().has(kLooksBack)) {
    return;
  }
  std::vector<Weighed> weighed;
  weighed.reserve(contenders.items().size());
  BestOfShort best;
  for (Item& item : contenders.items()) {
    if (!item.fingerprint->is_short() || !(item.contends || item.is_decision())) continue;
    item.contends = true;
    const Candidate& candidate = contenders.candidate(item);
    if (is_found_by_its_place(contenders, candidate)) continue;
    weighed.emplace_back(&item, candidate.score);
    best = {.score = std::max(best.score, item.candidate->score),
            .cosine = std::max(best.cosine, item.cosine),
            .share = std::max(best.share, contenders.share_of(item.terms))};
  }
  if (weighed.size() < 2) return;

  const Stances& asked = contenders.subgoal_stances();
  const float trust = asked.has(kSettles) || asked.has(kTalks) ? kTrustIfAskedFor : 1;
  for (auto& [item, score] : weighed) {
    const StandingInputs inputs = inputs_of(contenders, *item, best);
    record("standing", contenders.id(*item), 0, inputs);
    score += trust * contenders.fitted().standing(inputs);
  }
  keep_twin_behind(contenders, weighed);
  const float top = std::ranges::max(weighed, {}, &Weighed::second).second;
  // The best of them keeps its score, so that they fare as before against longer entries.
  for (const auto& [item, score] : weighed) {
    adjust(*item->candidate, Adjustment::kStanding, score + best.score - top);
  }
}

}  // namespace rankledger
