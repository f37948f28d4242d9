// A later note that revises an earlier one in words of its own.
#include <algorithm>
#include <cmath>

#include "review/contrast.h"
#include "review/overlap.h"
#include "review/rules.h"
#include "review/wording.h"
#include "text/repeats.h"

namespace rankledger {
namespace {

// Of the revisions that the lexicon was not fitted on, 1 in 50 has lower odds of a change.
constexpr float kLeastOddsOfChange = -3.5F;
// The latest changes in view whose vectors are compared, and the most that are walked to find them.
constexpr size_t kMostChangesCompared = 96;
constexpr size_t kMostChangesWalked = 512;
// A first guess picks the few that are weighed in full. It adds these to the cosine of the pair.
constexpr size_t kMostWeighed = 3;
constexpr float kPerSharedRarity = 0.4F;
constexpr float kPerSubgoalCosine = 0.5F;
constexpr float kPerOddsOfChange = 0.04F;
constexpr float kLeastGuess = 0.2F;
// Below the first hits a revision only adds a note, so only a plain one is looked for.
constexpr float kLeastGuessBelow = 0.8F;
// With lower odds of being a revision, an entry is not worth a place near the top.
constexpr float kLeastOddsToFollow = -5;
// Of two likely revisions the later one holds, unless the other is surer by this much.
constexpr float kMuchSurer = 2;
// A pair is read if its odds at a glance come this near to odds that would matter.
constexpr float kDoubtOfGlance = 1;
constexpr size_t kMostRivals = 6;

bool may_be_change(const Fingerprint& fingerprint, Kind kind) {
  return fingerprint.is_short() && kind != Kind::kQuestion &&
         (kind == Kind::kDecision || fingerprint.stances.odds(kChanges) > kLeastOddsOfChange ||
          fingerprint.has(kSettles) || fingerprint.has(kCorrects));
}

// A statement that was made again answers all that came before.
Slot last_said(Contenders& contenders, const Item& head) {
  const Item* last = &head;
  for (const Item& item : contenders.items()) {
    if (likeness(*head.fingerprint, *item.fingerprint) == Likeness::kCopy &&
        contenders.is_later(item, *last)) {
      last = &item;
    }
  }
  return last->slot;
}

struct Reviser {
  Item* item;
  float cosine;  // with the entry that it may revise
  float odds = 0;
};

// The later changes that are nearest to `head`, nearest first. With `reach` they may come from
// beyond the contenders: by its meaning or, given its `overlap`, by its rare words.
std::vector<Reviser> revisers_of(Contenders& contenders, const Item& head, bool reach,
                                 const std::optional<Overlap>& overlap) {
  const Evidence& evidence = contenders.evidence();
  const Index& index = *evidence.index;
  const Slot since = last_said(contenders, head);
  Best<kMostWeighed> best(reach ? kLeastGuess : kLeastGuessBelow);
  const auto offer = [&](Row row, bool may_share_terms) {
    const Slot slot = index.passages()[row].entry;
    if (!index.is_later(slot, since) || !evidence.view.shows_row(row)) return;
    const Fingerprint& fingerprint = index.fingerprints()[row];
    const Kind kind = index.entries()[slot].kind;
    if (!may_be_change(fingerprint, kind)) return;
    const float rarity = may_share_terms ? overlap->with(row, fingerprint).rarest : 0;
    const float change = std::clamp(fingerprint.stances.odds(kChanges),
                                    kind == Kind::kDecision ? 0 : -kSurestOdds, kSurestOdds);
    const float guess = contenders.cosine_between(head.row, row) + kPerSharedRarity * rarity +
                        kPerOddsOfChange * change;
    // Hardly any is closer to the sub-goal than `head` is, so most need no second cosine.
    if (guess + kPerSubgoalCosine * std::max(head.cosine, guess) <= best.bar()) return;
    best.offer(guess + kPerSubgoalCosine * contenders.cosine_of(row), row);
  };
  for (const Item& item : contenders.items()) offer(item.row, overlap.has_value());
  if (overlap) {
    for (const Row row : overlap->rows()) offer(row, true);
  }
  if (reach) {
    size_t compared = 0;
    size_t walked = 0;
    contenders.for_each_row(kVerdictMark, [&](Row row) {
      offer(row, false);
      compared += evidence.view.shows_row(row) ? 1 : 0;
      return compared < kMostChangesCompared && ++walked < kMostChangesWalked;
    });
  }
  std::vector<Reviser> revisers;
  best.for_each([&](Row row) {
    if (Item* const item = contenders.add(row)) {
      revisers.push_back({item, contenders.cosine_between(head.row, row)});
    }
  });
  std::ranges::stable_sort(revisers, std::greater(), &Reviser::cosine);
  return revisers;
}

float odds_at_a_glance(Contenders& contenders, const Item& head, const Reviser& reviser,
                       float cosine_of_next) {
  const Item& later = *reviser.item;
  const Fingerprint& before = *head.fingerprint;
  const Fingerprint& after = *later.fingerprint;
  const auto shared = static_cast<float>(shared_terms(before, after));
  const GlanceInputs inputs{.later_changes = odds_of(after.stances, kChanges),
                            .later_states = odds_of(after.stances, kStates),
                            .earlier_changes = odds_of(before.stances, kChanges),
                            .earlier_states = odds_of(before.stances, kStates),
                            .pair_cosine = reviser.cosine,
                            .lead_over_later = reviser.cosine - cosine_of_next,
                            .later_cosine = later.cosine,
                            .earlier_cosine = head.cosine,
                            .earlier_share = contenders.share_of(head.terms),
                            .kept_share = contenders.kept_share(head, later),
                            .overlap = shared / static_cast<float>(before.size + 1),
                            .later_overlap = shared / static_cast<float>(after.size + 1),
                            .later_is_decision = flag(later.kind == Kind::kDecision),
                            .among_turns = contenders.evidence().norms.turns,
                            .later_log_size = after.log_size(),
                            .earlier_log_size = before.log_size()};
  record("glance", contenders.id(later), contenders.id(head), inputs);
  return contenders.fitted().glance(inputs);
}

// What else a change could be about.
struct Rival {
  float cosine = 0, rarity = 0;
};

Rival rival_of(Contenders& contenders, const Item& head, const Item& later,
               const Overlap& later_overlap) {
  const Index& index = *contenders.evidence().index;
  Rival rival;
  const auto weigh = [&](Row row, float rarity) {
    if (row == head.row || !index.is_later(later.slot, index.passages()[row].entry)) return;
    rival = {.cosine = std::max(rival.cosine, contenders.cosine_between(later.row, row)),
             .rarity = std::max(rival.rarity, rarity)};
  };
  for (const Item& item : contenders.first(kMostRivals)) weigh(item.row, 0);
  later_overlap.for_each_holder_beyond(*head.fingerprint, weigh);
  return rival;
}

float odds_of_revision(Contenders& contenders, Item& head, const Overlap& overlap,
                       const Reviser& reviser, float cosine_of_next) {
  Item& later = *reviser.item;
  const Fingerprint& before = *head.fingerprint;
  const Fingerprint& after = *later.fingerprint;
  const SharedTerms shared = overlap.with(later.row, after);
  const Overlap later_overlap(contenders, later);
  const Rival rival = rival_of(contenders, head, later, later_overlap);
  const Contrast contrast =
      contrast_of(contenders.text(head), contenders.text(later), contenders.evidence().query.terms);
  const RevisionInputs inputs{
      .later_changes = odds_of(after.stances, kChanges),
      .later_is_tentative = odds_of(after.stances, kTentative),
      .later_states = odds_of(after.stances, kStates),
      .earlier_changes = odds_of(before.stances, kChanges),
      .earlier_states = odds_of(before.stances, kStates),
      .pair_cosine = reviser.cosine,
      .lead_over_later = reviser.cosine - cosine_of_next,
      .lead_over_earlier = reviser.cosine - rival.cosine,
      .later_cosine = later.cosine,
      .earlier_cosine = head.cosine,
      .later_share = contenders.share_of(later.terms),
      .earlier_share = contenders.share_of(head.terms),
      .kept_share = contenders.kept_share(head, later),
      .added_share = contenders.share_of(later.terms & ~head.terms),
      .overlap = shared.share,
      .rarest_shared = shared.rarest,
      .rarest_unasked = shared.rarest_unasked,
      .later_overlap = later_overlap.with(head.row, before).share,
      .rarest_elsewhere = rival.rarity,
      .loses_a_name = flag(contenders.loses_a_name(head.terms, later.terms)),
      .open_alike = flag(open_alike(before, after)),
      .later_is_decision = flag(later.kind == Kind::kDecision),
      .both_are_decisions = flag(later.kind == Kind::kDecision && head.kind == Kind::kDecision),
      .later_has_value = flag(after.names != 0 || after.numbers != 0),
      .same_numbers = flag(before.numbers != 0 && before.numbers == after.numbers),
      .adds_a_name = flag(contrast.adds_a_name),
      .adds_a_number = flag(contrast.adds_a_number),
      .trades_names = flag(contrast.adds_a_name && contrast.had_a_name),
      .trades_numbers = flag(contrast.adds_a_number && contrast.drops_a_number),
      .swaps_an_asked_word = flag(contrast.swaps_an_asked_word),
      .has_other_subject = flag(contrast.has_other_subject),
      .leaves_the_speaker = flag(contrast.leaves_the_speaker),
      .drops_a_number = flag(contrast.drops_a_number),
      .opens_with_subject = flag(contrast.opens_with_subject),
      .opens_with_value = flag(contrast.opens_with_value),
      .log_new_words_at_end = std::log1p(static_cast<float>(contrast.new_words_at_end)),
      .later_fails = flag(contenders.evidence().index->passages()[later.row].style.has(kFails)),
      .later_log_size = after.log_size(),
      .earlier_log_size = before.log_size()};
  record("revision", contenders.id(later), contenders.id(head), inputs);
  return contenders.fitted().revision(inputs);
}

bool is_about_something_else(Contenders& contenders, Item& head, Item& later) {
  // One that names what it replaces has said which decision its change is about.
  if (head.kind == Kind::kDecision && !contenders.entry(later).supersedes.empty()) return true;
  const std::string_view before = contenders.text(head);
  const std::string_view after = contenders.text(later);
  const Query& query = contenders.evidence().query;
  return differ_in_label(before, after, query.text) || share_only_a_heading(before, after) ||
         differ_in_qualifier(before, after, query.terms);
}

// Of the likely revisions, the surest first, the one that holds now. Null if none is likely.
const Reviser* holding_one(const Contenders& contenders, std::span<const Reviser> revisers) {
  const Reviser* holding = nullptr;
  for (const Reviser& reviser : revisers) {
    if (reviser.odds <= std::max(0.F, revisers.front().odds - kMuchSurer)) break;
    if (holding == nullptr || contenders.is_later(*reviser.item, *holding->item)) {
      holding = &reviser;
    }
  }
  return holding;
}

// Scores are log odds too, so an entry follows by the log of its chance to be the revision.
float lag_for(float odds) { return std::log1p(std::exp(-odds)); }
float odds_for(float lag) { return -std::log(std::expm1(lag)); }

}  // namespace

std::vector<Ruling> find_revisions(Contenders& contenders, Item& head, float most_lag) {
  if (!head.fingerprint->is_short()) return {};
  const bool reach = most_lag > 0;
  std::optional<Overlap> overlap;
  if (reach && head.fingerprint->is_statement()) overlap.emplace(contenders, head);
  std::vector<Reviser> revisers = revisers_of(contenders, head, reach, overlap);

  const float least_odds = reach ? std::clamp(odds_for(most_lag), kLeastOddsToFollow, 0.F) : 0;
  for (size_t i = 0; i < revisers.size(); ++i) {
    Reviser& reviser = revisers[i];
    const size_t next = i == 0 ? 1 : 0;
    const float cosine_of_next = next < revisers.size() ? revisers[next].cosine : 0;
    reviser.odds = odds_at_a_glance(contenders, head, reviser, cosine_of_next);
    const bool may_matter = reviser.odds > least_odds - kDoubtOfGlance;
    // A fit learns from the pairs that are passed over too.
    if (!may_matter && recorded_judgements == nullptr) continue;
    if (!overlap) overlap.emplace(contenders, head);
    const float odds = odds_of_revision(contenders, head, *overlap, reviser, cosine_of_next);
    if (may_matter) reviser.odds = odds;
  }
  std::ranges::stable_sort(revisers, std::greater(), &Reviser::odds);
  std::erase_if(revisers, [&](const Reviser& reviser) {
    return reviser.odds <= least_odds || is_about_something_else(contenders, head, *reviser.item);
  });
  const Reviser* const holding = holding_one(contenders, revisers);
  std::vector<Ruling> rulings;
  for (const Reviser& reviser : revisers) {
    if (&reviser == holding) {
      rulings.push_back({.item = reviser.item, .note = kRevisedBy});
    } else {
      rulings.push_back({.item = reviser.item, .goes_ahead = false, .lag = lag_for(reviser.odds)});
    }
  }
  return rulings;
}

}  // namespace rankledger
