// What sort of text a passage is, and who speaks in it. Worked out once, when it is written.
#pragma once

#include <cstdint>
#include <string_view>

#include "entry.h"
#include "hash.h"
#include "text/terms.h"

namespace rankledger {

enum class Form : uint8_t {
  kNote,    // stands by itself
  kTurn,    // a part of a conversation, which leans on the turns around it
  kAction,  // a command and its output
};

// What a passage holds. The first three are those that a sub-goal can ask for.
using Tags = uint8_t;
inline constexpr Tags kHasTime = 1;
inline constexpr Tags kMakesChange = 2;
inline constexpr Tags kHasValue = 4;
inline constexpr Tags kInstructs = 8;  // a sentence starts with "Always" or "Never"
inline constexpr Tags kAdvises = 16;   // it says "you" more often than "I"
inline constexpr Tags kHasHabit = 32;
inline constexpr Tags kFails = 64;
inline constexpr Tags kOnlyAsks = 128;  // it is a whole entry, and no more than a question

inline constexpr uint8_t kMostNewTerms = 15;

// Plain bytes, saved with the index.
struct Style {
  Form form : 2;  // the same for all of an entry's passages
  bool has_aside : 1;
  uint8_t new_terms : 5;  // of a turn: those that its conversation has not had before
  Tags tags;

  [[nodiscard]] bool has(Tags any) const { return (tags & any) != 0; }
};

// The form of an entry and the tags that all of its passages share, from its first passage.
Style entry_style(const Entry& entry, std::string_view passage, const Signs& signs, bool is_action);
Style passage_style(Style of_entry, std::string_view passage, const Signs& signs);

// How many of a first passage's terms are its opening: an action's command, else its first few.
size_t opening_size(std::string_view passage, Form form);

// An entry's speaker is indexed as a term of its own, which sets the flag of its rows' tallies
// when the query names it. 0 for none.
Term speaker_term(const Entry& entry);
inline Term as_speaker(Term term) { return (term * kHashMultiplier) ^ 0xfffffffe; }

}  // namespace rankledger
