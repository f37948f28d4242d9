// What the review's models are given, and their weights for each family of embedders.
// bench/revisions.py fits them. A share is of the weight of the sub-goal's terms.
#pragma once

#include "embed/family.h"
#include "review/network.h"

namespace rankledger {

// Does any hit bear on the sub-goal?
struct GateInputs {
  float best_cosine, best_share;  // among the first hits
  float best_of_both;             // the two multiplied, in one hit
  float log_matched_terms;        // the most in one hit
  float log_terms, log_rows;      // Chance finds a closer match among more rows.
};

// Is this short entry what the sub-goal is after, or only about the same thing?
struct StandingInputs {
  float changes, corrects, settles, is_tentative, talks, states;  // the odds of its stances
  float asks_for_choice, asks_for_talk, asks_about_event;         // and of the sub-goal's
  float score_gap, cosine_gap, share_gap;  // below the best of the short contenders
  float cosine, share, lexical;
  float lacks_a_name;  // that the sub-goal has
  float is_decision, has_other_kind;
  float has_names, has_numbers, log_size;
  float is_outdated;    // a later contender has all of its terms of the sub-goal
  float among_turns;    // the share of conversation near the sub-goal
  float likest_cosine;  // with another of the first contenders
};

// Could the later entry revise the earlier one? Their texts are read only if so.
struct GlanceInputs {
  float later_changes, later_states, earlier_changes, earlier_states;
  float pair_cosine, lead_over_later;  // these six as in `RevisionInputs`
  float later_cosine, earlier_cosine;
  float earlier_share, kept_share;
  float overlap, later_overlap;  // of each one's terms, as far as fingerprints tell
  float later_is_decision, among_turns;
  float later_log_size, earlier_log_size;
};

// Does the later entry give a new value for what the earlier one says?
struct RevisionInputs {
  float later_changes, later_is_tentative, later_states, earlier_changes, earlier_states;
  float pair_cosine;
  float lead_over_later;    // how much nearer it is to the earlier one than any other later one
  float lead_over_earlier;  // and than to any other earlier one
  float later_cosine, earlier_cosine;  // with the sub-goal
  float later_share, earlier_share, kept_share, added_share;
  float overlap;           // of the earlier one's terms, weighed by their rarity
  float rarest_shared;     // among those
  float rarest_unasked;    // among those that the sub-goal lacks: often the old value
  float later_overlap;     // of the later one's terms
  float rarest_elsewhere;  // of its other terms that some other earlier entry has
  float loses_a_name, open_alike;
  float later_is_decision, both_are_decisions;
  float later_has_value, same_numbers;
  float adds_a_name, adds_a_number, trades_names, trades_numbers;  // these as in `Contrast`
  float swaps_an_asked_word, has_other_subject, leaves_the_speaker;
  float drops_a_number, opens_with_subject, opens_with_value, log_new_words_at_end;
  float later_fails;  // The name of an error is no new value.
  float later_log_size, earlier_log_size;
};

struct Fitted {
  // The typical cosines of a question with an unrelated entry, and with its answer.
  float unrelated_cosine, answer_cosine;
  Linear<GateInputs> gate;
  Network<StandingInputs> standing;
  Network<RevisionInputs> revision;
  Network<GlanceInputs> glance;
};

// Other embedders go by MiniLM's.
const Fitted& fitted_for(Family family);

}  // namespace rankledger
