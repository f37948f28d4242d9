#include "text/repeats.h"

#include <algorithm>

namespace rankledger {

Likeness likeness_in_full(const Fingerprint& a, const Fingerprint& b) {
  const bool same_names = a.names == b.names;
  const bool same_numbers = a.numbers == b.numbers;
  // Another subject with another value is another fact, however alike the wording.
  if (!same_names && !same_numbers) return Likeness::kNone;
  if (a.shape == b.shape) {
    if (!same_names || a.action != b.action) return Likeness::kSimilar;
    return same_numbers ? Likeness::kCopy : Likeness::kVariant;
  }
  const int fewer = std::min(a.size, b.size);
  if (2 * fewer < std::max(a.size, b.size)) return Likeness::kNone;
  const int shared = shared_terms(a, b);
  const int either = a.size + b.size - shared;
  if (shared == fewer && same_names && shared > 1) return Likeness::kVariant;
  // The same figures in other words are one claim. Long passages share bits by chance.
  const bool same_figures = same_numbers && a.numbers != 0;
  const int least_tenths = fewer > 32 ? 8 : same_figures ? kLeastTenthsShared : 6;
  return shared > 1 && 10 * shared >= least_tenths * either ? Likeness::kSimilar : Likeness::kNone;
}

float repeat_penalty(Likeness likeness, int count) {
  switch (likeness) {
    case Likeness::kCopy:
      return 1;
    case Likeness::kVariant:
      return count == 1 ? 0.15F : 0.6F;
    case Likeness::kSimilar:
      // It stops at about half, so these give way to other matches but not to unrelated entries.
      return count == 2 || count == 3 ? 0.25F : 0;
    case Likeness::kNone:
      break;
  }
  return 0;
}

}  // namespace rankledger
