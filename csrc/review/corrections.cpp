// A passage which says that a claim was wrong.
#include <bit>

#include "review/rules.h"
#include "review/wording.h"

namespace rankledger {
namespace {

constexpr size_t kMostCorrectionsSearched = 32;
// People say "wrong" and "mistake" all the time, so among turns a correction needs these odds.
constexpr float kLeastOddsAmongTurns = 3;
constexpr int kTermsOfShortPassage = 16;
// A short correction that has no word of the claim must be this close to the sub-goal.
constexpr float kLeastCloseness = 0.35F;
// A long one must keep this share of the claim's terms of the sub-goal, in the correcting sentence.
constexpr float kLeastShareInLong = 0.6F;
// The fit of a correction to a claim is the share that it keeps, plus their closeness. Long
// passages on one topic are always close, and a name that both have makes up for much.
constexpr float kLeastFit = 0.4F;
constexpr float kLeastClosenessAlone = 0.5F;  // A table finds any two sentences somewhat close.
constexpr float kLeastFitToLongClaim = 1.45F;
constexpr float kFitOfSharedName = 0.65F;
// To answer in the claim's place, it must keep this share: less, if it gives another figure.
constexpr float kShareToAnswer = 0.5F;
constexpr float kShareToAnswerWithFigure = 0.3F;

// "Erratum: Okafor's figure was wrong" may have nothing in common with the query.
void add_corrections_by_name(Contenders& contenders, Item& claim) {
  if (claim.fingerprint->names == 0 || !claim.fingerprint->is_statement()) return;
  const Evidence& evidence = contenders.evidence();
  std::optional<Fingerprint> names;
  size_t left = kMostCorrectionsSearched;
  contenders.for_each_row(kCorrectionMark, [&](Row row) {
    const Fingerprint& fingerprint = evidence.index->fingerprints()[row];
    if (evidence.view.shows_row(row) && fingerprint.is_statement() && fingerprint.names != 0 &&
        shared_terms(fingerprint, *claim.fingerprint) != 0) {
      if (!names) names = names_in(contenders.text(claim));
      if (shared_terms(fingerprint, *names) != 0) contenders.add(row);
    }
    return --left > 0;
  });
}

std::string_view correcting_part(Contenders& contenders, Item& correction) {
  if (correction.correcting.empty()) {
    correction.correcting = correcting_sentence(contenders.text(correction));
  }
  return correction.correcting;
}

// How surely the correction is about the claim, or 0 if it is not.
float fit_of_correction(Contenders& contenders, Item& claim, Item& correction) {
  const float kept = contenders.kept_share(claim, correction);
  const bool is_brief = correction.fingerprint->is_statement() ||
                        correction.fingerprint->size <= kTermsOfShortPassage;
  const bool is_related =
      is_brief
          ? shared_terms(*claim.fingerprint, *correction.fingerprint) != 0 ||
                contenders.closeness(correction.cosine) >= kLeastCloseness
          : kept >= kLeastShareInLong && std::popcount<TermSet>(claim.terms & correction.terms) > 1;
  if (!is_related) return 0;
  const float fit =
      kept + contenders.closeness(contenders.cosine_between(claim.row, correction.row));
  const float least_to_short = kept > 0 ? kLeastFit : kLeastClosenessAlone;
  const float least =
      claim.fingerprint->size <= 2 * kTermsOfShortPassage ? least_to_short : kLeastFitToLongClaim;
  // Two long passages share a name by chance.
  const bool may_share_a_name = (is_brief || claim.fingerprint->is_statement()) &&
                                (claim.fingerprint->names | claim.fingerprint->numbers) != 0;
  if (fit < least - (may_share_a_name ? kFitOfSharedName : 0)) return 0;

  const std::string_view claimed = contenders.text(claim);
  std::string_view text = contenders.text(correction);
  if (!is_brief) {
    text = correcting_part(contenders, correction);
    const TermSet shared = contenders.terms_in(text) & claim.terms;
    if (std::popcount(shared) < 2 ||
        contenders.share_of(shared) < kLeastShareInLong * contenders.share_of(claim.terms)) {
      return 0;
    }
  }
  if (fit < least && !share_a_name(claimed, text)) return 0;
  return differ_in_label(claimed, text, contenders.evidence().query.text) ? 0 : fit;
}

// Whether the correction answers the sub-goal itself, and is more than a warning about the claim.
bool answers_in_place_of(Contenders& contenders, Item& claim, Item& correction) {
  if (contenders.loses_a_name(claim.terms, correction.terms)) return false;
  const float kept = contenders.kept_share(claim, correction);
  if (correction.fingerprint->is_statement() && kept > kShareToAnswer) return true;
  return claim.fingerprint->is_statement() && claim.fingerprint->numbers != 0 &&
         kept > kShareToAnswerWithFigure &&
         adds_a_figure(contenders.text(claim), correcting_part(contenders, correction));
}

}  // namespace

Ruling find_correction(Contenders& contenders, Item& head) {
  add_corrections_by_name(contenders, head);
  Ruling ruling{.adjustment = Adjustment::kCorrection, .note = "likely corrected by"};
  // A claim that is repeated after its correction is still wrong, unless it has its own authority.
  const bool yields_to_earlier = !head.fingerprint->has(kCorrects) && !head.is_decision();
  const float least_odds = kLeastOddsAmongTurns * contenders.evidence().norms.turns;
  float best = 0;
  for (Item& item : contenders.items()) {
    if (item.fingerprint->stances.odds(kCorrects) <= least_odds) continue;
    if (!yields_to_earlier && !contenders.is_later(item, head)) continue;
    const float fit = fit_of_correction(contenders, head, item);
    if (fit <= best) continue;
    best = fit;
    ruling.item = &item;
  }
  ruling.goes_ahead = ruling.item != nullptr && answers_in_place_of(contenders, head, *ruling.item);
  return ruling;
}

}  // namespace rankledger
