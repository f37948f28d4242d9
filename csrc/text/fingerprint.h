// Fingerprints of a passage, made at write time so that a recall need not read its text.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>

#include "entry.h"
#include "hash.h"
#include "text/stance.h"
#include "text/terms.h"

namespace rankledger {

// A passage that is a whole entry, and no tool's output, may be about one thing.
enum class Extent : uint8_t {
  kLong,
  kShort,      // a note or a turn of a few sentences
  kStatement,  // a sentence or two
};

// Plain bytes, saved with the index. Equal hashes are taken for equal things: a collision can only
// change the order of hits.
struct Fingerprint {
  std::array<uint64_t, 2> terms{};   // a bit for each term
  uint32_t shape = 0;                // its words, less those with digits
  uint32_t action = 0;               // the command that its entry starts with, or 0
  uint16_t numbers = 0;              // its words with digits, or 0
  uint16_t names = 0;                // its names and labels, as in "Service B" and "node 3", or 0
  std::array<uint8_t, 2> opening{};  // its first terms
  uint8_t size = 0;                  // the bits in `terms`: its distinct terms, while those are few
  Extent extent = Extent::kLong;
  Stances stances;  // none for a tool's output

  [[nodiscard]] bool is_short() const { return extent >= Extent::kShort; }
  [[nodiscard]] bool is_statement() const { return extent == Extent::kStatement; }
  [[nodiscard]] bool has(Stance stance) const { return stances.has(stance); }
  [[nodiscard]] float log_size() const { return std::log(static_cast<float>(size + 1)); }
};
static_assert(sizeof(Fingerprint) == 40);

// `Fingerprint::action` for every passage of the entry.
uint32_t action_of(const Entry& entry);

// `terms` are the passage's, in order.
Fingerprint fingerprint_of(const Entry& entry, std::string_view passage,
                           std::span<const Term> terms, uint32_t action);

// Terms that no text yields, under which the index lists a passage for the review. 0 is none.
std::array<Term, 2> marks_of(const Fingerprint& fingerprint, Kind kind, bool first_passage);

inline constexpr Term kCorrectionMark = 0x5bd1e9955bd1e994;
inline constexpr Term kVerdictMark = 0xc2b2ae3d27d4eb4e;  // a decision, or word of a change
inline Term action_mark(uint32_t action) { return (action * kHashMultiplier | 2U) & ~Term{1}; }

inline void add_term(Fingerprint& fingerprint, Term term) {
  fingerprint.terms[term >> 63U] |= uint64_t{1} << ((term >> 57U) & 63U);
}

// Other terms may have set the same bit.
inline bool may_have_term(const Fingerprint& fingerprint, Term term) {
  return (fingerprint.terms[term >> 63U] >> ((term >> 57U) & 63U) & 1U) != 0;
}

// Whether two passages start with the same terms. A very short one needs only the first.
inline bool open_alike(const Fingerprint& a, const Fingerprint& b) {
  constexpr int kFewTerms = 4;
  return a.opening[0] == b.opening[0] && (a.opening[1] == b.opening[1] || a.size <= kFewTerms);
}

// About how many terms two passages have in common.
inline int shared_terms(const Fingerprint& a, const Fingerprint& b) {
  return std::popcount(a.terms[0] & b.terms[0]) + std::popcount(a.terms[1] & b.terms[1]);
}

}  // namespace rankledger
