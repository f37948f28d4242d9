#include "review/contenders.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "text/tokens.h"
#include "text/words.h"

namespace rankledger {
namespace {

constexpr size_t kMostAdded = 32;
constexpr size_t kMostOfOneMark = 4;
// The latest rows with a mark that are looked at: this many, and one in this many of all rows.
constexpr size_t kMarkedRows = 1024;
constexpr size_t kRowsPerMarkedRow = 16;
// A term in most rows has no IDF, but it is still what the query is about.
constexpr float kLeastTermWeight = 1;
// What the best lexical match is worth beside a cosine, when marked rows are picked.
constexpr float kLexicalInCosines = 0.3F;
// Without a vector, sharing all terms counts as a little closer than a typical answer.
constexpr float kClosenessOfAllTerms = 1.3F;
// A sub-goal's stances and names are in its first words. The rest is pasted matter.
constexpr size_t kSubgoalWordsRead = 64;

constexpr size_t kFloorSamples = 16;
constexpr float kBelowFurthestSample = 0.05F;
constexpr float kHighestFloor = 0.7F;  // E5's

// Some models give any two texts a high cosine. Lower for a few rows, which may all bear on the
// query.
float floor_of(const Evidence& evidence) {
  if (evidence.index->vectors().family() != Family::kOther) return 0;
  const auto& entries = evidence.index->entries();
  const auto& details = evidence.index->details();
  size_t end = entries.size();
  while (end > 0 && entries[end - 1].status == Status::kPurged) --end;
  if (end == 0) return 0;
  // By id and not by row, since a purged entry has rows only until the ledger is opened again.
  const Id last = details[end - 1].id;
  std::optional<float> lowest;
  for (Id id = last; id > 0; id -= last / static_cast<Id>(kFloorSamples) + 1) {
    auto slot = std::ranges::lower_bound(details, id, {}, &EntryDetails::id) - details.begin();
    while (entries[slot].status == Status::kPurged) ++slot;
    const Row row = entries[slot].first_row;
    if (!evidence.view.shows_row(row) || !evidence.index->vectors().has(row)) continue;
    // The scan's estimate would depend on the other rows of the block.
    const float cosine = evidence.index->vectors().cosine(evidence.probe, row);
    lowest = std::min(cosine, lowest.value_or(cosine));
  }
  if (!lowest) return 0;
  const auto shown = static_cast<float>(evidence.view.rows());
  return std::clamp(*lowest - kBelowFurthestSample, 0.F, kHighestFloor) * shown /
         (shown + 2 * kFloorSamples);
}

}  // namespace

Contenders::Contenders(const Evidence& evidence, std::vector<Candidate>& candidates,
                       const Consider& consider, const Fetch& fetch)
    : evidence_(evidence),
      consider_(consider),
      fetch_(fetch),
      fitted_(fitted_for(evidence.index->vectors().family())),
      floor_(floor_of(evidence)) {
  const std::vector<QueryTerm>& terms = evidence.query.terms;
  float total = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (terms[i].from_context || (i >= kTermBits && terms[i].indexed)) continue;
    total += kLeastTermWeight + terms[i].weight;
    if (i < kTermBits) shares_[i] = kLeastTermWeight + terms[i].weight;
  }
  for (float& share : shares_) share /= std::max(total, 1.F);

  items_.reserve(candidates.size() + kMostAdded);
  for (Candidate& candidate : candidates) {
    items_.push_back({.fingerprint = &candidate.fingerprint,
                      .candidate = &candidate,
                      .slot = candidate.slot,
                      .row = candidate.row,
                      .cosine = cosine_of(candidate.row, candidate.cosine, candidate.terms),
                      .terms = candidate.terms,
                      .kind = candidate.kind,
                      .contends = true});
  }
}

Item* Contenders::add(Row row) {
  const Index& index = *evidence_.index;
  const Slot slot = index.passages()[row].entry;
  if (const auto known = std::ranges::find(items_, slot, &Item::slot); known != items_.end()) {
    return &*known;
  }
  if (items_.size() == items_.capacity()) return nullptr;
  return &items_.emplace_back(Item{.fingerprint = &index.fingerprints()[row],
                                   .slot = slot,
                                   .row = row,
                                   .cosine = cosine_of(row),
                                   .terms = terms_of(row),
                                   .kind = index.entries()[slot].kind});
}

void Contenders::add_marked(Term mark, float least_share) {
  const Norms& norms = evidence_.norms;
  const float per_tally = kLexicalInCosines * norms.per_tally;
  Best<kMostOfOneMark> best(floor_ +
                            least_share * (norms.best_cosine - floor_ + kLexicalInCosines));
  size_t left = kMarkedRows + evidence_.view.rows() / kRowsPerMarkedRow;
  for_each_row(mark, [&](Row row) {
    const float match = static_cast<float>(evidence_.tallies[row] & kTallyScore) * per_tally +
                        static_cast<float>(evidence_.cosines[row]) * (1 / kCosineUnit);
    if (match > best.bar() && evidence_.view.shows_row(row)) best.offer(match, row);
    return --left > 0;
  });
  best.for_each([&](Row row) { add(row); });
}

Candidate& Contenders::candidate(Item& item) {
  if (item.candidate == nullptr) {
    item.candidate = &added_.emplace_front(consider_(item.slot));
    // Show the passage that it was added for. A rerun's result is wherever it matches.
    if (item.fingerprint->action == 0) item.candidate->passage = evidence_.index->span_of(item.row);
  }
  return *item.candidate;
}

std::string_view Contenders::text(Item& item) {
  const Span span = evidence_.index->span_of(item.row);
  return std::string_view(entry(item).text).substr(span.begin, span.end - span.begin);
}

float Contenders::cosine_for_share(float share) const {
  return std::lerp(fitted_.unrelated_cosine, fitted_.answer_cosine, kClosenessOfAllTerms * share);
}

float Contenders::cosine_of(Row row, float cosine, TermSet terms) const {
  const bool is_known = evidence_.probe.plain.scale != 0 && evidence_.index->vectors().has(row);
  return is_known ? above_floor(cosine) : cosine_for_share(share_of(terms));
}

float Contenders::cosine_of(Row row) const {
  return cosine_of(row, evidence_.index->vectors().cosine(evidence_.probe, row), terms_of(row));
}

float Contenders::cosine_between(Row a, Row b) {
  const Vectors& vectors = evidence_.index->vectors();
  if (!vectors.has(a) || !vectors.has(b)) {
    const Fingerprint& first = evidence_.index->fingerprints()[a];
    const Fingerprint& second = evidence_.index->fingerprints()[b];
    return cosine_for_share(static_cast<float>(2 * shared_terms(first, second)) /
                            static_cast<float>(first.size + second.size + 1));
  }
  if (std::exchange(widened_row_, a) != a) {
    widened_.assign(vectors.values(a), vectors.values(a) + vectors.stride());
  }
  const int32_t dot = kernels().dot(widened_.data(), vectors.values(b), vectors.stride());
  return above_floor(static_cast<float>(dot) * vectors.scale(a) * vectors.scale(b));
}

float Contenders::share_of(TermSet terms) const {
  float share = 0;
  for (unsigned left = terms; left != 0; left &= left - 1) share += shares_[std::countr_zero(left)];
  return share;
}

float Contenders::kept_share(const Item& a, const Item& b) const {
  const float kept = share_of(a.terms & b.terms);
  return kept == 0 ? 0 : kept / share_of(a.terms);
}

TermSet Contenders::terms_in(std::string_view text) const {
  std::vector<Term> found;
  append_terms(text, found);
  const std::vector<QueryTerm>& terms = evidence_.query.terms;
  TermSet set = 0;
  for (size_t i = 0; i < std::min(terms.size(), kTermBits); ++i) {
    if (std::ranges::find(found, terms[i].term) != found.end()) set |= 1U << i;
  }
  return set;
}

bool Contenders::loses_a_name(TermSet a, TermSet b) {
  return (a & ~b) != 0 && (a & ~b & wording().names) != 0;
}

const Contenders::Wording& Contenders::wording() {
  if (wording_) return *wording_;
  Wording& found = wording_.emplace(Wording{});
  const std::vector<QueryTerm>& terms = evidence_.query.terms;
  StanceReader reader;
  size_t left = kSubgoalWordsRead;
  for_each_token(evidence_.query.text, [&](const Token& token) {
    reader.read(token);
    if (token.is_name() || token.has_digit) {
      const Term term = look_up_word(token).term;
      for (size_t i = 0; i < std::min(terms.size(), kTermBits); ++i) {
        found.names |= terms[i].term == term ? 1U << i : 0;
      }
    }
    return --left > 0;
  });
  found.stances = reader.finish();
  return found;
}

}  // namespace rankledger
