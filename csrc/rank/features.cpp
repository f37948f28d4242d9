#include "rank/features.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace rankledger {
namespace {

float log_length(const Passage& passage) {
  static const auto kLogs = [] {
    std::array<float, 512> logs{};
    for (size_t i = 0; i < logs.size(); ++i) logs[i] = std::log1p(static_cast<float>(i));
    return logs;
  }();
  return kLogs[std::min<size_t>(passage.terms, kLogs.size() - 1)];
}

float too_long(const Passage& passage) { return std::max(0.F, log_length(passage) - 4); }
float too_short(const Passage& passage) { return std::max(0.F, 3 - log_length(passage)); }

}  // namespace

int16_t passage_prior(const IndexedEntry& /*entry*/, const Passage& passage) {
  return static_cast<int16_t>(kScoreUnit * (kFeatures[kTooLong].weight * too_long(passage) +
                                            kFeatures[kTooShort].weight * too_short(passage)));
}

Term speaker_term(const Entry& entry) {
  constexpr size_t kLongestName = 32;
  std::string_view name = entry.source ? *entry.source : std::string_view();
  if (name.empty()) {
    const size_t colon = std::string_view(entry.text).substr(0, kLongestName).find(':');
    if (colon == std::string_view::npos) return 0;
    name = std::string_view(entry.text).substr(0, colon);
  }
  std::vector<Term> terms;
  append_terms(name, terms);
  return terms.empty() ? 0 : as_speaker(terms.back());
}

Formula::Formula(const Evidence& evidence) : evidence_(evidence) {
  const std::vector<QueryTerm>& terms = evidence.query.terms;
  std::array<float, kTermBits> weights{};
  first_mentions_.fill(kNoSlot);
  for (size_t i = 0; i < std::min(evidence.query.scored, kTermBits) && terms[i].count != 0; ++i) {
    weights[i] = terms[i].weight;
    first_mentions_[i] = terms[i].first;
  }
  const float total = std::max(1e-9F, std::accumulate(weights.begin(), weights.end(), 0.F));
  for (size_t group = 0; group < shares_.size(); ++group) {
    for (unsigned bits = 1; bits < 16; ++bits) {
      shares_[group][bits] =
          shares_[group][bits & (bits - 1)] + weights[4 * group + std::countr_zero(bits)] / total;
    }
  }
}

void Formula::nominate(std::vector<Slot>& slots) const {
  for (const Slot slot : first_mentions_) {
    if (slot != kNoSlot) slots.push_back(slot);
  }
}

float Formula::score(Slot slot, Matches& matches, Reasons& reasons) const {
  const Index& index = *evidence_.index;
  const IndexedEntry& entry = index.entries()[slot];
  const Match own = matches.of(slot);
  const Match before = matches.of(entry.previous);
  const Match after = matches.of(entry.next);
  const Slot two_before =
      entry.previous == kNoSlot ? kNoSlot : index.entries()[entry.previous].previous;
  uint16_t new_terms = 0;
  for (size_t i = 0; i < kTermBits; ++i) new_terms |= first_mentions_[i] == slot ? 1U << i : 0;

  reasons[kLexical] = own.lexical;
  reasons[kSemantic] = own.semantic;
  reasons[kNeighbours] = before.lexical + before.semantic + after.lexical + after.semantic;
  reasons[kCoverage] = share_of(own.entry_terms | before.entry_terms | after.entry_terms |
                                matches.terms_of(two_before));
  reasons[kSource] = own.flag ? 1 : 0;
  reasons[kFirstMention] = share_of(new_terms);
  reasons[kTooLong] = too_long(index.passages()[own.row]);
  reasons[kTooShort] = too_short(index.passages()[own.row]);

  float score = 0;
  for (size_t i = 0; i < kFeatures.size(); ++i) score += reasons[i] *= kFeatures[i].weight;
  return score;
}

}  // namespace rankledger
