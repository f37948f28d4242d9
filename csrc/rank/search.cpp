#include "rank/search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "pages.h"
#include "rank/stopwatch.h"

namespace rankledger {
namespace {

constexpr size_t kRowsForBestCosine = 24;
// How far an estimate may be behind the last wanted one and still catch up: by what it leaves out
// of the formula, in scores, and by the scan's error, in cosines times the root of the width.
constexpr float kReachOfRefined = 3;
constexpr float kReachOfScanned = 1.5F;
constexpr float kScanNoise = 1.5F;
constexpr size_t kComparedByWord = NearWords::kMostContrasted;  // The exact path compares no more.
constexpr size_t kPrefetchAhead = 16;
constexpr size_t kMostCandidates = 4096;  // however many copies crowd them
constexpr size_t kMostRetracted = 16;
constexpr size_t kLongQueryTerms = 32;
constexpr size_t kMostSortedByCounting = 64;
constexpr float kRoughUnit = 512;  // a score of one, in 16 bits

// These keep 0.99 of the exact hits in bench/speed.py. The scan's errors reach further in a larger
// scope, for a long query, and where single words count. Repeats score much alike, so they need
// less room for error.
Search::Depths depths_for(size_t usual, size_t repeats, size_t rows, size_t terms,
                          bool compares_words) {
  const auto doublings = static_cast<size_t>(std::bit_width(rows / kBlockRows));
  const bool is_long = terms > kLongQueryTerms;
  const size_t share = rows / (is_long ? 384 : compares_words ? 1536 : 8192);
  const size_t compared = compares_words ? std::max(kComparedByWord, usual + usual / 2) : 0;
  const size_t estimated = 5 * usual + 24 + 4 * doublings + share + compared / 4;
  return {
      .refined = (is_long ? 3 : 2) * estimated + 5 * repeats,
      .estimated = estimated + 3 * repeats,
      .rescored = std::max(usual + usual / 4 + 8 + doublings, compared + compared / 8) + repeats,
      .compared = compares_words ? compared + repeats : 0,
      .wanted = usual + repeats};
}

// How far above the mean cosine chance alone takes some row. A best cosine within this is not
// stretched to a full match.
float chance_range(float mean_cosine, size_t dim) {
  const float share = std::clamp(6 / std::sqrt(static_cast<float>(dim)), 0.3F, 1.F);
  return std::max(0.04F, share * (1 - mean_cosine));
}

int16_t to_score(float units) {
  return static_cast<int16_t>(std::min(32767.F, std::max(-32767.F, units)));
}

}  // namespace

bool Search::run(const Index& index, const Request& request, std::vector<Candidate>& candidates,
                 std::vector<Candidate>& retracted, bool wait) {
  evidence_.index = &index;
  evidence_.view.open(index, request.filter);
  const std::vector<Slot> pending = evidence_.view.pending(wait ? 1 : index.entries().size());
  if (wait && !pending.empty()) return false;
  lap(Stage::kFilter);
  gather(request);
  set_norms();
  guess_cosines(pending);

  formula_.start(evidence_);
  const size_t usual = review_depth(request.k);
  // A named step keeps its place, however many variants of it there are.
  const bool may_thin = evidence_.query.steps.empty() && request.k <= kMostReviewed;
  variants_ = may_thin ? variants_of_each(evidence_, nearest_) : 1;
  thins_ = variants_ > kMostVariants &&
           static_cast<float>(request.k) * variants_ > static_cast<float>(nearest_.size());
  if (!request.exact) estimate();
  for (size_t wanted = thins_ ? kMostVariants * usual : usual;;) {
    rank(request.exact, usual, wanted - usual);
    candidates.clear();
    candidates.reserve(scored_.size());
    for (const Scored& best : scored_) {
      candidates.push_back(candidate_of(best.slot, matches_.of(best.slot)));
      candidates.back().score = best.score;
    }
    if (candidates.size() < wanted || wanted >= kMostCandidates) break;
    const size_t needed = depth_for_distinct(candidates, request.k);
    if (needed <= wanted) {
      candidates.resize(std::clamp(needed + needed / 4, usual, wanted));
      break;
    }
    const bool starts_thinning = !thins_ && may_thin;
    wanted = std::min(needed, starts_thinning ? kMostVariants * usual : kMostCandidates);
    thins_ |= starts_thinning;
  }
  for (Candidate& candidate : candidates) {
    formula_.explain(candidate.slot, matches_, candidate.reasons);
  }
  find_retracted(retracted);
  lap(Stage::kFormula);
  return true;
}

// Hops from the best of `scored_`, and adds to each what that gives it.
template <class MatchAt>
void Search::add_second_hop(MatchAt match_at) {
  if (!formula_.hops()) return;
  std::array<uint64_t, kHitsHoppedFrom> best{};
  for (size_t i = 0; i < scored_.size(); ++i) {
    keep_highest(best, key_of(scored_[i].score, static_cast<uint32_t>(i)));
  }
  std::array<Row, kHitsHoppedFrom> rows{};
  const size_t count = std::min(rows.size(), scored_.size());
  for (size_t i = 0; i < count; ++i) rows[i] = match_at(static_cast<uint32_t>(best[i])).row;
  formula_.hop_from(std::span(rows).first(count));
  for (size_t i = 0; i < scored_.size(); ++i) scored_[i].score += formula_.hop_score(match_at(i));
}

// Leaves the best `usual` + `repeats` entries in `scored_`, best first.
void Search::rank(bool exact, size_t usual, size_t repeats) {
  const size_t wanted = usual + repeats;
  const auto rows = static_cast<float>(evidence_.view.rows());
  const Depths depths =
      depths_for(usual, repeats, static_cast<size_t>(thins_ ? rows / variants_ : rows),
                 evidence_.query.terms.size(), formula_.near_words().applies());
  slots_.clear();
  if (exact || evidence_.view.rows() <= 2 * depths.estimated) {
    for (Slot slot = evidence_.view.slots().begin; slot < evidence_.view.slots().end; ++slot) {
      if (evidence_.view.shows(slot)) slots_.push_back(slot);
    }
    matches_.start(evidence_, Precision::kExact);
  } else {
    shortlist(depths);
    lap(Stage::kShortlist);
    matches_.start(evidence_, Precision::kRescored);
    narrow(depths);
    lap(Stage::kRescore);
  }
  scored_.clear();
  formula_.hop_from({});
  for (const Slot slot : slots_) {
    const auto [score, stand_in] = formula_.guess(slot, matches_);
    scored_.push_back({score, slot, matches_.of(slot).row, stand_in});
  }
  add_second_hop([&](size_t place) { return matches_.of(slots_[place]); });
  thin(usual);
  if (depths.compared != 0) compare_words(depths.compared);
  sort_best(wanted);
}

void Search::thin(size_t least) {
  if (!thins_) return;
  thinning_.thin(
      scored_, least, [](const Scored& each) { return key_of(each.score, each.slot); },
      [&](const Scored& each) { return variants_of(evidence_, each.row); });
}

// Keeps the best `count`, and compares them with the sub-goal word by word.
void Search::compare_words(size_t count) {
  keep_best(count);
  std::array<Row, kComparedByWord> rows{};
  const size_t contrasted = std::min(rows.size(), scored_.size());
  put_best_first(contrasted);
  for (size_t i = 0; i < contrasted; ++i) rows[i] = scored_[i].row;
  formula_.near_words().contrast(std::span(rows).first(contrasted));
  for (Scored& best : scored_) {
    best.score = formula_.with_words_compared(best.row, {best.score, best.stand_in});
  }
}

// Tallies the terms and estimates the cosine of every row.
void Search::gather(const Request& request) {
  const Index& index = *evidence_.index;
  const View& view = evidence_.view;
  begin_ = view.begin_row() / kBlockRows * kBlockRows;
  end_ = (view.end_row() + kBlockRows - 1) / kBlockRows * kBlockRows;
  if (const size_t all = index.priors().size(); tallies_.size() < all) {
    const auto grow = [](auto& array, size_t size) {
      if (array.capacity() < size) reserve_to_fill(array, size + size / 8);
      array.resize(size);
    };
    grow(tallies_, all);
    grow(cosines_, all);
    grow(estimates_, all);
    grow(peaks_, all / kGroupRows);
    grow(listed_, all / 64);
  }
  evidence_.tallies = tallies_.data();
  evidence_.cosines = cosines_.data();
  evidence_.query.parse(request, index, evidence_.view);
  lap(Stage::kTerms);
  // Excluded entries may be embedded at any moment, which must not move the scores.
  index.vectors().prepare(request.vector, evidence_.view.excluded_vectors(), evidence_.probe);
  index.vectors().scan(evidence_.probe, begin_, end_, view.priors(), cosines_.data(),
                       peaks_.data());
  best_rows_.start(cosines_.data(), peaks_.data(), view.priors(), begin_, end_);
  nearest_ = best_rows_.best(kRowsForBestCosine);
  for (const Row row : nearest_) {
    index.vectors().prefetch(row);
    __builtin_prefetch(&index.fingerprints()[row]);
  }
  lap(Stage::kScan);
  const int16_t best_tally = evidence_.query.tally(index, view, tallies_.data());
  evidence_.norms.per_tally = best_tally > 0 ? 1 / static_cast<float>(best_tally) : 0;
  lap(Stage::kBm25);
}

void Search::set_norms() {
  const Vectors& vectors = evidence_.index->vectors();
  Norms& norms = evidence_.norms;
  std::array<uint64_t, kNearestRows> best{};
  float cosines[2 * kRowsForBestCosine];
  vectors.centred_cosines(evidence_.probe, nearest_, cosines);
  for (size_t i = 0; i < nearest_.size(); ++i) keep_highest(best, key_of(cosines[i], nearest_[i]));
  const auto row_at = [&](size_t place) { return static_cast<Row>(best[place]); };
  norms.mean_cosine = evidence_.probe.mean_cosine;
  norms.best_cosine = nearest_.empty() ? 0 : vectors.cosine(evidence_.probe, row_at(0));
  const float highest = nearest_.empty() ? -2 : vectors.centred_cosine(evidence_.probe, row_at(0));
  norms.per_cosine =
      1 / std::max(highest - norms.mean_cosine, chance_range(norms.mean_cosine, vectors.dim()));

  const size_t count = std::min(best.size(), nearest_.size());
  norms.turns = norms.notes = 0;
  norms.terms_of_notes = {};
  for (size_t i = 0; i < count; ++i) {
    const Passage& passage = evidence_.index->passages()[row_at(i)];
    if (evidence_.index->entries()[passage.entry].rows == 1) {
      norms.terms_of_notes[i] = tallies_[row_at(i)] >> kTallyTermShift;
    }
    const Form form = passage.style.form;
    if (form != Form::kAction)
      (form == Form::kTurn ? norms.turns : norms.notes) += 1 / static_cast<float>(count);
  }
}

// Gives the shortlist the estimates that `Evidence::rescore` will go by.
void Search::guess_cosines(std::span<const Slot> pending) {
  const Norms& norms = evidence_.norms;
  for (const Slot slot : pending) {
    const IndexedEntry& entry = evidence_.index->entries()[slot];
    for (Row row = entry.first_row; row < entry.first_row + entry.rows; ++row) {
      const float cosine = norms.mean_cosine + evidence_.rescore(row).semantic / norms.per_cosine;
      cosines_[row] = static_cast<int16_t>(cosine * kCosineUnit);
    }
  }
}

// A dense estimate of the formula for every row.
void Search::estimate() {
  const int16_t* const priors = evidence_.view.priors();
  blend_ = formula_.estimate();
  kernels().blend(blend_, &cosines_[begin_], &tallies_[begin_], priors + begin_, end_ - begin_,
                  &estimates_[begin_], &peaks_[begin_ / kGroupRows]);
  best_rows_.start(estimates_.data(), peaks_.data(), priors, begin_, end_);
}

// Picks the entries with the best estimates, less those that are too far behind to catch up.
void Search::shortlist(const Depths& depths) {
  const Index& index = *evidence_.index;
  const size_t wanted = depths.wanted;
  const float scan_error = kScanNoise / std::sqrt(static_cast<float>(index.vectors().dim()));
  const auto reach =
      static_cast<int>(kReachOfScanned * kScoreUnit +
                       scan_error * kCosineUnit * static_cast<float>(blend_.cosine) / 32768);

  // A few long entries can own all of the best rows.
  int bar = 0;
  for (size_t times = 1;; times *= 4) {
    const int least =
        thins_ ? kHidden + 1 : std::max(kHidden + 1, best_rows_.bar(times * wanted) - reach);
    const auto rows = thins_
                          ? varied_rows_.best(evidence_, best_rows_, estimates_.data(),
                                              times * depths.estimated, times * wanted, variants_)
                          : best_rows_.best(times * depths.refined, static_cast<int16_t>(least));
    bar = std::max(least, refine(rows, times * wanted, times * depths.estimated));
    const size_t kept = slots_.size();
    drop_repeats();
    const bool is_enough = slots_.size() >= wanted && 2 * times * slots_.size() >= kept;
    if (is_enough || times * wanted >= evidence_.view.rows()) break;
  }

  const size_t picked = slots_.size();
  formula_.nominate(estimates_.data(), bar, slots_);
  // The estimate took adjacent rows for neighbours. Add the true ones where runs interleave.
  for (size_t i = 0; i < picked; ++i) {
    const Slot slot = slots_[i];
    const IndexedEntry& entry = index.entries()[slot];
    for (const Slot other : {entry.previous, entry.next}) {
      if (other != slot - 1 && other != slot + 1) slots_.push_back(other);
    }
  }
  const auto is_hidden = [&](Slot slot) { return !evidence_.view.shows(slot); };
  slots_.erase(
      std::remove_if(slots_.begin() + static_cast<ptrdiff_t>(picked), slots_.end(), is_hidden),
      slots_.end());
  drop_repeats();
}

// Puts the rows' true cosines into their estimates, which costs far less than the formula. Leaves
// the entries of those that may yet be among the best in `slots_`, and returns the bar that they
// met.
int Search::refine(std::span<const Row> rows, size_t wanted, size_t count) {
  const Index& index = *evidence_.index;
  const Vectors& vectors = index.vectors();
  const float factor = static_cast<float>(blend_.cosine) / 32768;
  if (true_cosines_.size() < rows.size()) true_cosines_.resize(rows.size());
  for (const Row row : rows) __builtin_prefetch(&cosines_[row]);
  vectors.centred_cosines(evidence_.probe, rows, true_cosines_.data());
  refined_.assign(padded(rows.size()), kHidden);
  for (size_t i = 0; i < rows.size(); ++i) {
    const Row row = rows[i];
    const float error = true_cosines_[i] * kCosineUnit - static_cast<float>(cosines_[row]);
    refined_[i] =
        to_score(static_cast<float>(estimates_[row]) + (vectors.has(row) ? factor * error : 0));
  }
  const auto bar_of = [&](size_t best) {
    return kernels().bar(refined_.data(), refined_.size(), best);
  };
  const auto reach = static_cast<int>(kReachOfRefined * kScoreUnit);
  const int bar = std::max<int>(bar_of(count), bar_of(wanted) - reach);
  slots_.resize(refined_.size());
  slots_.resize(kernels().reaching(refined_.data(), refined_.size(), static_cast<int16_t>(bar),
                                   slots_.data()));
  for (Slot& place : slots_) place = index.passages()[rows[place]].entry;
  for (const Slot slot : slots_) __builtin_prefetch(&index.entries()[slot]);
  return bar;
}

void Search::drop_repeats() {
  size_t kept = 0;
  for (const Slot slot : slots_) {
    slots_[kept] = slot;
    kept += ~listed_[slot / 64] >> slot % 64 & 1;
    listed_[slot / 64] |= uint64_t{1} << slot % 64;
  }
  slots_.resize(kept);
  for (const Slot slot : slots_) listed_[slot / 64] = 0;
}

// Keeps the best of `slots_` by their rough scores, and any that tie with those. What is read next
// is seldom in any cache.
void Search::narrow(const Depths& depths) {
  const Index& index = *evidence_.index;
  const IndexedEntry* const entries = index.entries().data();
  const size_t size = slots_.size();
  const auto prefetch = [&](Slot slot) {
    const Row row = entries[slot].first_row;
    index.vectors().prefetch(row);
    __builtin_prefetch(&tallies_[row]);
    __builtin_prefetch(&cosines_[row]);
    __builtin_prefetch(evidence_.view.priors() + row);
    __builtin_prefetch(entries + std::max<Slot>(slot, kTopicReach) - kTopicReach);
    __builtin_prefetch(entries + std::min<size_t>(slot + kTopicReach, index.entries().size()));
  };
  for (size_t i = 0; i < std::min(kPrefetchAhead, size); ++i) prefetch(slots_[i]);
  if (rescored_.size() < size) rescored_.resize(size);
  for (size_t i = 0; i < size; ++i) {
    if (i + kPrefetchAhead < size) prefetch(slots_[i + kPrefetchAhead]);
    rescored_[i] = matches_.work_out(slots_[i], Precision::kRescored);
  }
  scored_.resize(size);
  formula_.hop_from({});
  for (size_t i = 0; i < size; ++i) {
    scored_[i] = {formula_.rough_score(slots_[i], rescored_[i], matches_), slots_[i],
                  rescored_[i].row};
  }
  add_second_hop([&](size_t place) { return rescored_[place]; });
  thin(depths.wanted);
  refined_.assign(padded(scored_.size()), kHidden);
  for (size_t i = 0; i < scored_.size(); ++i) refined_[i] = to_score(scored_[i].score * kRoughUnit);
  const int16_t bar = kernels().bar(refined_.data(), refined_.size(), depths.rescored);
  size_t kept = 0;
  for (size_t i = 0; i < scored_.size(); ++i) {
    slots_[kept] = scored_[i].slot;
    kept += refined_[i] >= bar ? 1 : 0;
  }
  slots_.resize(kept);

  for (const Slot slot : slots_) {
    const IndexedEntry& entry = entries[slot];
    matches_.prefetch(slot);
    __builtin_prefetch(&index.details()[slot]);
    __builtin_prefetch(&index.fingerprints()[entry.first_row]);
    __builtin_prefetch(&index.passages()[entry.first_row]);
    __builtin_prefetch(&index.key_words(entry.first_row));
    for (const Slot other : {entry.previous, entry.next}) {
      if (other != kNoSlot) index.vectors().prefetch(entries[other].first_row);
    }
  }
}

// In any order.
void Search::put_best_first(size_t count) {
  if (count >= scored_.size()) return;
  std::nth_element(scored_.begin(), scored_.begin() + static_cast<ptrdiff_t>(count), scored_.end());
}

void Search::keep_best(size_t count) {
  put_best_first(count);
  scored_.resize(std::min(count, scored_.size()));
}

void Search::sort_best(size_t count) {
  if (scored_.size() > kMostSortedByCounting) keep_best(count);
  count = std::min(count, scored_.size());
  if (scored_.size() > kMostSortedByCounting) {
    std::sort(scored_.begin(), scored_.end());
  } else {  // No branch is mispredicted, which for so few is most of a sort's time.
    Scored unsorted[kMostSortedByCounting];
    uint64_t keys[kMostSortedByCounting];
    const size_t size = scored_.size();
    std::ranges::copy(scored_, unsorted);
    for (size_t i = 0; i < size; ++i) keys[i] = key_of(unsorted[i].score, unsorted[i].slot);
    for (size_t i = 0; i < size; ++i) {
      size_t ahead = 0;
      for (size_t j = 0; j < size; ++j) ahead += keys[j] > keys[i] ? 1 : 0;
      scored_[ahead] = unsorted[i];
    }
  }
  scored_.resize(count);
}

Candidate Search::consider(Slot slot) {
  Candidate candidate = candidate_of(slot, matches_.of(slot));
  candidate.score = formula_.explain(slot, matches_, candidate.reasons);
  return candidate;
}

Candidate Search::candidate_of(Slot slot, const Match& match) const {
  const Index& index = *evidence_.index;
  return {.id = index.details()[slot].id,
          .slot = slot,
          .row = match.row,
          .passage = index.span_of(match.row),
          .fingerprint = index.fingerprints()[match.row],
          .kind = index.entries()[slot].kind,
          .cosine = index.vectors().cosine(evidence_.probe, match.row),
          .terms = match.terms};
}

// The retracted entries that match best, each scored by its best passage alone.
void Search::find_retracted(std::vector<Candidate>& retracted) {
  scored_.clear();
  for (const Slot slot : evidence_.view.retracted()) {
    scored_.push_back({passage_score(matches_.work_out(slot, Precision::kEstimated), 0), slot});
  }
  sort_best(kMostRetracted);
  for (size_t i = 0; i < scored_.size(); ++i) {
    const Match match = matches_.work_out(scored_[i].slot, Precision::kExact);
    retracted.push_back(candidate_of(scored_[i].slot, match));
    retracted.back().score = passage_score(match, 0);
  }
}

}  // namespace rankledger
