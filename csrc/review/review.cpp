#include "review/review.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "review/docket.h"
#include "review/relevance.h"
#include "review/repeats.h"
#include "review/rules.h"

namespace rankledger {
namespace {

constexpr size_t kMostReviewed = 128;
constexpr float kNudge = 0.01F;
// Guesses from wording are made for the first hits, and for those that score nearly as well.
constexpr size_t kHitsGuessedAbout = 3;
constexpr size_t kMostHitsGuessedAbout = 8;
constexpr float kNearlyAsWell = 0.85F;

void adjust(Candidate& candidate, Adjustment adjustment, float score) {
  candidate.reasons[kFeatures.size() + static_cast<size_t>(adjustment)] += score - candidate.score;
  candidate.score = score;
}

// Fills the places from the top. Whatever governs the best remaining item is placed first.
class Placing {
 public:
  Placing(Docket& docket, std::span<const Candidate> candidates)
      : docket_(docket),
        top_(candidates.front().score),
        range_(std::max(1.F, top_ - std::min(0.F, candidates.back().score))) {}

  // Null when no candidate is left.
  Item* next() {
    Item* head = best_remaining();
    if (head == nullptr) return nullptr;
    while (Item* const governor = examine(*head)) head = governor;
    head->placed = true;
    ceiling_ = head->candidate->score;
    ++placed_;
    demote_repeats_of(*head);
    return head;
  }

 private:
  [[nodiscard]] Item* best_remaining() {
    Item* best = nullptr;
    for (Item& item : docket_.items()) {
      if (item.placed || !item.contends) continue;
      if (best == nullptr || std::pair(item.candidate->score, item.raised) >
                                 std::pair(best->candidate->score, best->raised)) {
        best = &item;
      }
    }
    return best;
  }

  // Applies the rules to `head`, once. Returns the item that goes ahead of it, if any.
  Item* examine(Item& head) {
    if (std::exchange(head.examined, true)) return nullptr;
    Item* ahead = apply(find_rerun(docket_, head), head);
    const bool matters =
        placed_ < kHitsGuessedAbout || head.candidate->score > kNearlyAsWell * top_;
    if (!matters || placed_ >= kMostHitsGuessedAbout) return ahead;
    for (const auto rule : {find_revision, find_correction, find_decision}) {
      if (Item* const found = apply(rule(docket_, head), head)) ahead = found;
    }
    return ahead;
  }

  Item* apply(const Ruling& ruling, Item& head) {
    if (ruling.item == nullptr) return nullptr;
    Item& governor = *ruling.item;
    std::vector<Note>& notes = head.candidate->notes;
    const Id id = docket_.id(governor);
    if (!ruling.note.empty() && std::ranges::find(notes, id, &Note::entry) == notes.end()) {
      notes.push_back({ruling.note, id});
    }
    if (governor.examined || !docket_.evidence().view.shows(governor.slot)) return nullptr;

    const bool goes_ahead =
        ruling.goes_ahead && !is_named(*head.candidate) && !docket_.query_has(kLooksBack);
    if (!goes_ahead && is_named(*head.candidate)) return nullptr;
    const float score = head.candidate->score;
    Candidate& candidate = docket_.candidate(governor);
    const float target = goes_ahead ? std::min(score + kNudge, ceiling_) : score;
    if (target > candidate.score || !governor.contends)
      adjust(candidate, ruling.adjustment, target);
    governor.contends = true;
    governor.raised = ++raised_;
    return goes_ahead ? &governor : nullptr;
  }

  void demote_repeats_of(const Item& placed) {
    for (Item& item : docket_.items()) {
      if (item.placed || !item.contends) continue;
      Likeness like = likeness(*placed.traits, *item.traits);
      if (placed.traits->action != 0 && placed.traits->action == item.traits->action) {
        like = std::max(like, Likeness::kSimilar);
      }
      if (like == Likeness::kNone || is_named(*item.candidate)) continue;
      // What has more of the query's terms, or governs a hit, adds something.
      if (like != Likeness::kCopy && ((item.terms & ~placed.terms) != 0 || item.raised != 0))
        continue;
      Candidate& candidate = *item.candidate;
      const float loss = repeat_penalty(like, ++item.repeats) * range_;
      adjust(candidate, Adjustment::kRepeat, candidate.score - loss);
    }
  }

  Docket& docket_;
  float top_;    // the best score before the review
  float range_;  // from there down to the score of an unrelated entry
  float ceiling_ = std::numeric_limits<float>::max();
  size_t placed_ = 0;
  uint16_t raised_ = 0;
};

void reorder(Docket& docket, size_t k, std::vector<Candidate>& candidates) {
  docket.add_marked(kCorrectionMark, 0.15F);
  docket.add_marked(kVerdictMark, 0.55F);
  std::vector<Candidate*> order;
  order.reserve(std::min(k, docket.items().size()));
  Placing placing(docket, candidates);
  while (order.size() < std::min(k, kMostReviewed)) {
    const Item* const item = placing.next();
    if (item == nullptr) break;
    order.push_back(item->candidate);
  }
  if (k > kMostReviewed) {
    const auto reviewed = std::ssize(order);
    for (const Item& item : docket.items()) {
      if (item.contends && !item.placed) order.push_back(item.candidate);
    }
    std::ranges::stable_sort(order.begin() + reviewed, order.end(), std::greater(),
                             &Candidate::score);
  }
  std::vector<Candidate> hits;
  hits.reserve(order.size());
  for (Candidate* const candidate : order) hits.push_back(std::move(*candidate));
  candidates.swap(hits);
}

}  // namespace

size_t review_depth(size_t k) { return std::max<size_t>(k + 2, 8); }

bool is_crowded(std::span<const Candidate> candidates, size_t k) {
  if (candidates.empty() || k > kMostReviewed) return false;
  std::array<const Candidate*, kMostReviewed> distinct;  // NOLINT(*-member-init): filled as it goes
  size_t found = 0;
  const float half = candidates[0].score / 2;
  for (const Candidate& candidate : candidates) {
    int similar = 0;
    // Poor matches are not worth a deeper search, unless they are outright copies.
    const auto repeats = [&](const Candidate* other) {
      const Likeness like = likeness(other->traits, candidate.traits);
      return like == Likeness::kCopy || (like == Likeness::kVariant && other->score > half) ||
             (like == Likeness::kSimilar && candidate.score > half && ++similar == 3);
    };
    if (std::none_of(distinct.begin(), distinct.begin() + found, repeats))
      distinct[found++] = &candidate;
    if (found >= k) return false;
  }
  return true;
}

float review(const Evidence& evidence, size_t k, std::vector<Candidate>& candidates,
             std::vector<Candidate>& retracted, const Consider& consider, const Fetch& fetch) {
  Docket docket(evidence, candidates, consider, fetch);
  const float relevance = relevance_of(docket, candidates);
  keep_notices(docket, retracted);
  if (!candidates.empty()) reorder(docket, k, candidates);
  note_retracted_claims(candidates, retracted);
  return retracted.empty() ? relevance : std::max(relevance, kGateOpens);
}

}  // namespace rankledger
