// Tells when two passages say the same thing.
#pragma once

#include <cstdint>

#include "text/fingerprint.h"

namespace rankledger {

enum class Likeness : uint8_t {
  kNone,
  kSimilar,  // mostly the same words, but it may be about something else
  kVariant,  // the same words, with other numbers or with a few more words
  kCopy,
};

// The least share of their terms that two alike passages have in common, in tenths.
inline constexpr int kLeastTenthsShared = 3;

Likeness likeness_in_full(const Fingerprint& a, const Fingerprint& b);

// Most pairs have too little in common, which one branch can tell.
inline Likeness likeness(const Fingerprint& a, const Fingerprint& b) {
  const int shared = shared_terms(a, b);
  const bool may_be_alike =
      a.shape == b.shape || 10 * shared >= kLeastTenthsShared * (a.size + b.size - shared);
  return may_be_alike ? likeness_in_full(a, b) : Likeness::kNone;
}

// The share of its score that a candidate loses when the `count`th item like it is placed.
float repeat_penalty(Likeness likeness, int count);

}  // namespace rankledger
