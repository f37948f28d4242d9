// Turns a text into the terms that lexical ranking matches.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace rankledger {

// A well-mixed hash, the same on every machine. It is odd, so never 0. Saved indexes hold terms, so
// a change to how they are made needs a new index version.
using Term = uint64_t;

// What the scan for terms notices on its way. The words that it knows are English.
struct Signs {
  uint32_t self = 0, reader = 0;  // how often it says "I" or "my", and "you" or "your"
  bool has_value = false;         // a number, or a name in mid-sentence
  bool has_time = false;          // "yesterday", "March", "two weeks", "2024"
  bool has_change = false;        // "edit", "removed"
  bool has_habit = false;         // "always", "prefer"
  bool has_aside = false;         // "by the way", "FYI"
  bool instructs = false;         // "Always ...", "Never ..."
  bool names_failure = false;     // "failed", "an error", but not "0 failed"
  bool reports_failure = false;   // as a program does: "2 failed", "KeyError: 'a'"
  bool recalls_reader = false;    // "did you", "you suggested"
  bool asks_time = false;         // "when did", "how long", "which year"
  bool asks_name = false;         // "who", "where", "which"
  bool asks_number = false;       // "how many", "how long"
  uint64_t identifiers = 0;       // a bit for each of the first terms that is a whole identifier
  uint64_t failures = 0;          // likewise, for each that names a failure
  uint64_t tellings = 0;          // likewise, for each that is about the telling: "I mentioned"
};

// Appends the text's terms in order, with repeats and without stop words. Thread-safe.
//   words        stemmed, with case and diacritics folded
//   identifiers  their parts, then each whole: src/io/reader.py gives src, io, reader, py,
//                reader.py and src/io/reader.py; parseConfig gives parse, config and parseconfig
//   numbers      on the first line, also each with the next: a range is "60, 80" or "60 to 80"
//   CJK, Thai    each pair of adjacent characters, each Han character, and the first of a run
Signs append_terms(std::string_view utf8, std::vector<Term>& out);

}  // namespace rankledger
