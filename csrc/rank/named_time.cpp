#include "rank/named_time.h"

#include <algorithm>
#include <bit>

namespace rankledger {
namespace {

// What is left of a period's strength just outside it. The right day must beat the next one.
constexpr float kJustOutside = 0.5F;
// A sub-goal with no more terms than this is about the time itself: "what happened yesterday?"
// With more, an entry of that time gains as far as it also matches them.
constexpr float kTermsOfBareQuestion = 1.2F;
constexpr size_t kMostNominated = 96;

// For "the last failure": the values of the first few matches in that order.
constexpr auto kValueByPlace = std::to_array({1.F, 0.4F, 0.2F, 0.1F});
// What makes a failure of an entry there. Its terms count for more than its cosine, which is low
// for any long output.
constexpr float kShareOfTerms = 0.65F;
constexpr float kLeastMatch = 0.7F;  // of the best

// "The last error" is any report of a failure, in whatever words, and "0 failed" is none.
struct Failures {
  bool asked = false;
  bool of_a_kind = false;  // "the last pytest error"
  uint16_t terms = 0;      // those of the query that any failure stands for
};

Failures failures_asked_for(const Query& query) {
  Failures failures;
  for (size_t i = 0; i < query.terms.size(); ++i) {
    const QueryTerm& term = query.terms[i];
    failures.asked |= term.names_failure;
    failures.of_a_kind |= !term.names_failure && !term.from_context && term.count != 0;
    if (term.names_failure && i < kTermBits) failures.terms |= 1U << i;
  }
  return failures;
}

// Visits the entries in view that may be near one of the periods, while `visit` returns true.
template <class Visit>
void for_each_near(const Evidence& evidence, const When& when, Visit visit) {
  const auto is_near = [&](double earliest, double latest) {
    return std::ranges::any_of(when.periods, [&](const Period& period) {
      return period.begin - period.fade <= latest && earliest <= period.end + period.fade;
    });
  };
  const View& view = evidence.view;
  evidence.index->catalogue().for_each_within(
      is_near, view.slots().begin, view.slots().end,
      [&](Slot slot) { return !view.shows(slot) || visit(slot); });
}

}  // namespace

void NamedTime::start(const Evidence& evidence, const TermSums& share) {
  evidence_ = &evidence;
  when_ = evidence.query.when;
  in_order_.clear();
  if (when_ == nullptr) return;
  const auto tellings = static_cast<size_t>(std::popcount(evidence.query.signs.tellings));
  topic_terms_ = when_->topic_terms - std::min(when_->topic_terms, tellings);
  if (when_->order != Order::kAny) {
    find_in_order(share);
  } else if (!tells_entries_apart()) {
    when_ = nullptr;
  }
}

float NamedTime::nearness(Slot slot) const {
  const double time = evidence_->index->catalogue().times()[slot];
  float best = 0;
  for (const Period& period : when_->periods) {
    if (period.begin <= time && time < period.end) {
      best = std::max(best, period.strength);
    } else if (const double gap = std::max(period.begin - time, time - period.end);
               gap < period.fade) {
      best = std::max(best,
                      period.strength * kJustOutside * static_cast<float>(1 - gap / period.fade));
    }
  }
  return best;
}

bool NamedTime::tells_entries_apart() const {
  std::optional<float> first;
  size_t rows_alike = 0;
  for_each_near(*evidence_, *when_, [&](Slot slot) {
    if (!first) first = nearness(slot);
    if (nearness(slot) != *first) return false;
    rows_alike += evidence_->index->entries()[slot].rows;
    return true;
  });
  return first && rows_alike != evidence_->view.rows();
}

void NamedTime::find_in_order(const TermSums& share) {
  const Evidence& evidence = *evidence_;
  const Index& index = *evidence.index;
  const Failures failures = failures_asked_for(evidence.query);
  const auto worth = [&](const Match& match) {
    if (topic_terms_ == 0) return 1.F;
    if (failures.asked && !index.passages()[match.row].style.has(kFails)) return 0.F;
    if (failures.asked && !failures.of_a_kind) return 1.F;
    return kShareOfTerms * share(match.terms | failures.terms) +
           (1 - kShareOfTerms) * std::clamp(match.semantic, 0.F, 1.F);
  };
  const auto is_in_time = [&](Slot slot) {
    return when_->periods.empty() ? index.catalogue().times()[slot] <= when_->now
                                  : nearness(slot) > kJustOutside;
  };
  std::vector<std::pair<float, Slot>> matches;
  float best = 0;
  for (Row row = evidence.view.begin_row(); row < evidence.view.end_row(); ++row) {
    if (!evidence.view.shows_row(row)) continue;
    const float estimate = worth(evidence.estimate(row));
    const Slot slot = index.passages()[row].entry;
    if (estimate == 0 || estimate < kLeastMatch * best || !is_in_time(slot)) continue;
    best = std::max(best, estimate);
    matches.emplace_back(estimate, slot);
  }
  for (const auto& [estimate, slot] : matches) {
    if (estimate >= kLeastMatch * best && (in_order_.empty() || in_order_.back() != slot))
      in_order_.push_back(slot);
  }
  const auto places = std::min(std::ssize(in_order_), std::ssize(kValueByPlace));
  std::ranges::partial_sort(in_order_, in_order_.begin() + places, [&](Slot a, Slot b) {
    return when_->order == Order::kLatest ? index.is_later(a, b) : index.is_later(b, a);
  });
  in_order_.resize(static_cast<size_t>(places));
}

float NamedTime::fit(Slot slot, const Match& own) const {
  if (when_->order != Order::kAny) {
    const auto found = std::ranges::find(in_order_, slot);
    return found == in_order_.end() ? 0
                                    : kValueByPlace[static_cast<size_t>(found - in_order_.begin())];
  }
  const float bare =
      kTermsOfBareQuestion / std::max(kTermsOfBareQuestion, static_cast<float>(topic_terms_));
  const float match = std::clamp(std::max(own.lexical, own.semantic), 0.F, 1.F);
  return nearness(slot) * (bare + (1 - bare) * match * match);
}

void NamedTime::nominate(const int16_t* estimates, float weight, int bar,
                         std::vector<Slot>& slots) const {
  if (when_ == nullptr) return;
  slots.insert(slots.end(), in_order_.begin(), in_order_.end());
  if (when_->order != Order::kAny) return;

  const std::vector<IndexedEntry>& entries = evidence_->index->entries();
  std::vector<std::pair<float, Slot>> lifted;
  for_each_near(*evidence_, *when_, [&](Slot slot) {
    if (nearness(slot) == 0) return true;
    const int16_t* const first = estimates + entries[slot].first_row;
    const int16_t* const best = std::max_element(first, first + entries[slot].rows);
    const Match match = evidence_->estimate(static_cast<Row>(best - estimates));
    const float score = static_cast<float>(*best) + weight * fit(slot, match);
    if (score >= static_cast<float>(bar)) lifted.emplace_back(score, slot);
    return true;
  });
  if (lifted.size() > kMostNominated) {
    std::ranges::nth_element(lifted, lifted.begin() + kMostNominated, std::greater());
    lifted.resize(kMostNominated);
  }
  for (const auto& [score, slot] : lifted) slots.push_back(slot);
}

}  // namespace rankledger
