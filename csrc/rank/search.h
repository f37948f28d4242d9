// Scores a scope's entries for a sub-goal and keeps the best.
#pragma once

#include "rank/best_rows.h"
#include "rank/crowding.h"
#include "rank/features.h"
#include "rank/request.h"

namespace rankledger {

// Holds the working memory of one search at a time: about 16 bytes a row.
class Search {
 public:
  // False, with nothing ranked, if it is to `wait` and an entry that it could return has no vector.
  bool run(const Index& index, const Request& request, std::vector<Candidate>& candidates,
           std::vector<Candidate>& retracted, bool wait = true);
  // These two go on from the last run, while its index is held.
  [[nodiscard]] const Evidence& evidence() const { return evidence_; }
  Candidate consider(Slot slot);

  // How many rows or entries each stage passes on.
  struct Depths {
    size_t refined, estimated, rescored, compared, wanted;
  };

 private:
  struct Scored {
    float score;
    Slot slot;
    Row row = 0;         // its best passage
    float stand_in = 0;  // see Formula::Guess
    // Of two that score alike, the later goes first.
    bool operator<(const Scored& other) const {
      return score > other.score || (score == other.score && slot > other.slot);
    }
  };

  void gather(const Request& request);
  void set_norms();
  void guess_cosines(std::span<const Slot> pending);
  void rank(bool exact, size_t usual, size_t repeats);
  void estimate();
  void shortlist(const Depths& depths);
  int refine(std::span<const Row> rows, size_t wanted, size_t count);
  void drop_repeats();
  void narrow(const Depths& depths);
  template <class MatchAt>
  void add_second_hop(MatchAt match_at);
  void thin(size_t least);
  void compare_words(size_t count);
  void put_best_first(size_t count);
  void keep_best(size_t count);
  void sort_best(size_t count);
  [[nodiscard]] Candidate candidate_of(Slot slot, const Match& match) const;
  void find_retracted(std::vector<Candidate>& retracted);

  Evidence evidence_;
  Formula formula_;
  Blend blend_{};
  Matches matches_;
  size_t begin_ = 0, end_ = 0;  // the whole blocks that hold the view
  std::vector<uint32_t> tallies_;
  std::vector<int16_t> cosines_, estimates_, peaks_;
  BestRows best_rows_;
  float variants_ = 1;  // of each of the nearest rows
  bool thins_ = false;  // Repeats crowd those rows, or have crowded the first candidates.
  VariedRows varied_rows_;
  Thinning<kMostVariants> thinning_;
  std::span<const Row> nearest_;  // by the scan; in `best_rows_`
  std::vector<Slot> slots_;
  std::vector<uint64_t> listed_;  // a bit for each slot, all clear between uses
  std::vector<int16_t> refined_;  // scores of a shortlist, padded for the kernels
  std::vector<float> true_cosines_;
  std::vector<Match> rescored_;
  std::vector<Scored> scored_;
};

}  // namespace rankledger
