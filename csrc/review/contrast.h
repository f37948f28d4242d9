// What a later note has in the places where an earlier one has its subject and its value.
#pragma once

#include <span>
#include <string_view>

#include "rank/query.h"

namespace rankledger {

struct Contrast {
  bool had_a_name = false;
  bool adds_a_name = false, adds_a_number = false, drops_a_number = false;
  // It opens with a word of the earlier one: one that the sub-goal has, or else its old value.
  bool opens_with_subject = false, opens_with_value = false;
  int new_words_at_end = 0;
  bool swaps_an_asked_word = false;  // "the read timeout", then "the write timeout"
  bool has_other_subject = false;    // it opens with "The otters", which the earlier one lacks
  bool leaves_the_speaker = false;   // "I live in Lyon", then "My sister moved"
};

Contrast contrast_of(std::string_view earlier, std::string_view later,
                     std::span<const QueryTerm> asked);

// Asked for the read timeout, "the write timeout" is another thing.
bool differ_in_qualifier(std::string_view earlier, std::string_view later,
                         std::span<const QueryTerm> asked);
// The same first line, and no term in common below it.
bool share_only_a_heading(std::string_view earlier, std::string_view later);

}  // namespace rankledger
