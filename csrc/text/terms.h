// Turns a text into the terms that lexical ranking matches.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace rankledger {

// A well-mixed hash, the same on every machine. It is odd, so never 0. Saved indexes hold terms, so
// a change to how they are made needs a new index version.
using Term = uint64_t;

// Appends the text's terms in order, with repeats and without stop words. Thread-safe.
//   words        stemmed, with case and diacritics folded
//   identifiers  their parts, then each whole: src/io/reader.py gives src, io, reader, py,
//                reader.py and src/io/reader.py; parseConfig gives parse, config and parseconfig
//   CJK, Thai    each pair of adjacent characters, and each Han character
void append_terms(std::string_view utf8, std::vector<Term>& out);

}  // namespace rankledger
