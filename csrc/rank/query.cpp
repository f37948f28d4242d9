#include "rank/query.h"

#include <algorithm>
#include <bit>

#include "rank/style.h"
#include "text/words.h"

namespace rankledger {
namespace {

constexpr size_t kMostSubgoalTerms = 1024;
constexpr size_t kMostContextTerms = 128;
constexpr size_t kScoredContextTerms = 8;
// The context's terms weigh at most this share of their IDF, and in all of the sub-goal's weight.
constexpr float kContextShare = 0.5F;

// Most lists end before the CPU would notice that they are read in order.
void prefetch(std::span<const Posting> list) {
  const std::span<const std::byte> bytes = std::as_bytes(list);
  for (size_t i = 0; i < std::min<size_t>(bytes.size(), 1024); i += 64)
    __builtin_prefetch(&bytes[i]);
}

// A segment's rows that lie within the bounds of a view, counted from the segment's first.
struct Overlap {
  Overlap(const Segment& segment, const View& view)
      : begin(std::max(view.begin_row(), segment.first_row) - segment.first_row),
        end(std::min<size_t>(std::max(view.end_row(), segment.first_row) - segment.first_row,
                             segment.rows)),
        is_whole(begin == 0 && end == segment.rows) {}

  [[nodiscard]] std::span<const Posting> of(std::span<const Posting> list) const {
    if (is_whole) return list;
    const auto before = [](size_t row) { return [row](Posting each) { return each.row < row; }; };
    const auto first = std::ranges::partition_point(list, before(begin));
    return {first, std::partition_point(first, list.end(), before(end))};
  }

  size_t begin, end;
  bool is_whole;
};

}  // namespace

void Query::parse(const Request& request, const Index& index, const View& view) {
  text = request.subgoal;
  when = request.when;
  sequence.clear();
  signs = append_terms(text, sequence);
  steps = steps_asked_for(text);
  std::vector<Term> around;
  if (!request.context.empty()) append_terms(request.context, around);

  terms.clear();
  const size_t most =
      std::min(sequence.size(), kMostSubgoalTerms) + std::min(around.size(), kMostContextTerms);
  seen_.assign(std::bit_ceil(2 * most + 1), 0);
  collect(sequence, false, kMostSubgoalTerms);
  speakers_.clear();
  for (const QueryTerm& term : terms) speakers_.push_back(as_speaker(term.term));
  // Whoever says "I" is the user, and asks the assistant.
  if (signs.self > 0) speakers_.push_back(as_speaker(look_up_word("user").term));
  if (signs.recalls_reader) speakers_.push_back(as_speaker(look_up_word("assistant").term));
  collect(around, true, kMostContextTerms);
  look_up(index, view);
  weigh(view);
}

void Query::collect(std::span<const Term> found, bool from_context, size_t most) {
  const size_t end = terms.size() + most;
  // "Which film did I mention?" is not about the entries that say "mention".
  const uint64_t left_out = std::popcount(signs.tellings) < std::ssize(found) ? signs.tellings : 0;
  for (size_t i = 0; i < found.size() && terms.size() < end; ++i) {
    const uint64_t bit = !from_context && i < 64 ? uint64_t{1} << i : 0;
    if ((left_out & bit) != 0) continue;
    size_t slot = found[i] >> 32;
    while (seen_[slot &= seen_.size() - 1] != 0 && seen_[slot] != found[i]) ++slot;
    if (seen_[slot] != 0) continue;
    seen_[slot] = found[i];
    terms.push_back({.term = found[i],
                     .from_context = from_context,
                     .is_identifier = (signs.identifiers & bit) != 0,
                     .names_failure = (signs.failures & bit) != 0,
                     .place = static_cast<uint32_t>(terms.size())});
  }
}

void Query::look_up(const Index& index, const View& view) {
  const std::vector<Segment>& segments = index.segments();
  lists_.assign(segments.size() * terms.size(), {});
  const auto prefetch_terms = [&](size_t s) {
    if (s >= segments.size()) return;
    for (const QueryTerm& term : terms) segments[s].postings.prefetch(term.term);
  };
  prefetch_terms(0);
  for (size_t s = 0; s < segments.size(); ++s) {
    const Segment& segment = segments[s];
    const Overlap overlap(segment, view);
    if (overlap.begin >= overlap.end) continue;
    prefetch_terms(s + 1);
    const int16_t* const priors = view.priors() + segment.first_row;
    const auto shown = [&](const Posting& posting) { return priors[posting.row] != kHidden; };
    for (QueryTerm& term : terms) {
      const auto list = overlap.of(segment.postings.find(term.term));
      lists_[s * terms.size() + term.place] = list;
      term.indexed |= !list.empty();
      if (view.rows_in(s) == 0) continue;
      const bool shows_all = view.rows_in(s) == overlap.end - overlap.begin;
      term.count += shows_all ? list.size() : std::ranges::count_if(list, shown);
      if (term.first == kNoSlot && term.count != 0) {
        const Row row = segment.first_row + std::ranges::find_if(list, shown)->row;
        term.first = index.passages()[row].entry;
      }
    }
  }
}

void Query::weigh(const View& view) {
  for (QueryTerm& term : terms) term.weight = inverse_frequency(term.count, view.rows());
  // A term that only hidden rows hold is scored too, for the notices, if there is room.
  const auto rank_of = [](const QueryTerm& term) {
    const uint64_t tier =
        (term.indexed ? 0 : 4) + (term.count == 0 ? 2 : 0) + (term.from_context ? 1 : 0);
    return tier << 48 | uint64_t{term.count} << 16 | term.place;
  };
  std::ranges::sort(terms, {}, rank_of);

  float subgoal_weight = 0;
  float context_weight = 0;
  size_t context_terms = 0;
  for (QueryTerm& term : terms) {
    if (term.from_context && (term.count == 0 || ++context_terms > kScoredContextTerms)) {
      term.weight = 0;
      term.indexed = false;
    }
    if (term.count != 0) (term.from_context ? context_weight : subgoal_weight) += term.weight;
  }
  if (context_weight > 0) {
    const float cap = subgoal_weight > 0 ? subgoal_weight / context_weight : 1;
    for (QueryTerm& term : terms) {
      if (term.from_context) term.weight *= kContextShare * std::min(1.F, cap);
    }
    std::ranges::sort(terms, {}, rank_of);
  }

  float total = 0;
  for (scored = 0; scored < std::min(terms.size(), kMostTerms) && terms[scored].indexed; ++scored) {
    total += terms[scored].weight;
  }
  tally_unit = total * (kBm25Saturation + 1) / kTallyScore;
}

int16_t Query::tally(const Index& index, const View& view, uint32_t* tallies) const {
  const uint16_t* const impacts = index.impacts().data();
  const std::vector<Segment>& segments = index.segments();
  for (size_t t = 0; t < scored && !segments.empty(); ++t) prefetch(lists_[terms[t].place]);
  int16_t best = 0;
  size_t judged = view.begin_row() / kBlockRows * kBlockRows;
  const auto judge_up_to = [&](size_t row) {
    const size_t rows = row / kBlockRows * kBlockRows - judged;
    best = std::max(best, kernels().best_tally(tallies + judged, view.priors() + judged, rows));
    judged += rows;
  };
  for (size_t s = 0; s < segments.size(); ++s) {
    const Overlap overlap(segments[s], view);
    if (overlap.begin >= overlap.end) continue;
    const Postings& postings = segments[s].postings;
    for (const Term speaker : speakers_) postings.prefetch(speaker);
    uint32_t* const rows = tallies + segments[s].first_row;
    std::fill(rows + overlap.begin, rows + overlap.end, 0);
    for (size_t t = 0; t < scored; ++t) {
      const size_t list = s * terms.size() + terms[t].place;
      if (s + 1 < segments.size()) prefetch(lists_[list + terms.size()]);
      const auto most = static_cast<uint32_t>(terms[t].weight * (kBm25Saturation + 1) / tally_unit);
      const uint32_t bit = t < kTermBits ? 1U << (kTallyTermShift + t) : 0;
#pragma GCC unroll 4
      for (const Posting posting : lists_[list]) {
        rows[posting.row] += (most * impacts[posting.shape] >> 16) | bit;
      }
    }
    for (const Term speaker : speakers_) {
      for (const Posting& posting : overlap.of(postings.find(speaker)))
        rows[posting.row] |= kTallyFlag;
    }
    judge_up_to(segments[s].first_row + overlap.end);  // while they are in the cache
  }
  judge_up_to(view.end_row() + kBlockRows - 1);
  return best;
}

}  // namespace rankledger
