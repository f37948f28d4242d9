// The SIMD kernels, written once over the compiler's vector types. `Isa` gives the vector width and
// the few operations that have no operator. Nothing here may call into the standard library: its
// inline functions would be compiled for one instruction set and shared with the rest.
#pragma once

#include "rank/kernels.h"

namespace rankledger {

template <class Isa>
class SimdKernels {
  using Bits = typename Isa::Bits;    // uint32_t lanes
  using Words = typename Isa::Words;  // int16_t lanes
  static constexpr size_t kBytes = sizeof(Bits);
  static constexpr size_t kWords = kBytes / 2;

  template <class Vector>
  static Vector load(const void* from) {
    Vector vector;
    __builtin_memcpy(&vector, from, sizeof vector);
    return vector;
  }
  static void store(int16_t* to, Words words) { __builtin_memcpy(to, &words, sizeof words); }
  static Words splat(int16_t value) { return Words{} + value; }

  // Adds two bit planes to `sum` and returns the carry.
  static Bits add(Bits& sum, Bits a, Bits b) {
    const Bits carry = Isa::majority(sum, a, b);
    sum = Isa::parity(sum, a, b);
    return carry;
  }

  // Adds 2^Level planes to the counter's low bits and returns the carry out of them.
  template <int Level>
  [[gnu::always_inline]] static Bits add_planes(Bits* counter, const Plane* planes,
                                                const uint8_t* codes) {
    if constexpr (Level == 0) {
      return load<Bits>(codes + planes->offset) ^ planes->flip;
    } else {
      const Bits first = add_planes<Level - 1>(counter, planes, codes);
      const Bits second = add_planes<Level - 1>(counter, planes + (1 << (Level - 1)), codes);
      return add(counter[Level - 1], first, second);
    }
  }

  // Each pass over the planes prefetches its share of the next block's, to spread the requests.
  [[gnu::always_inline]] static void count(Bits* counter, const Plane* planes, size_t size,
                                           const uint8_t* codes, const uint8_t* next, size_t pass) {
    constexpr size_t kShare = kPlaneGroup * kBytes / kPlaneBytes;
    for (const Plane* end = planes + size; planes != end; planes += kPlaneGroup) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kShare; ++i) {
        const uint8_t* plane = next + planes[pass * kShare + i].offset;
        __builtin_prefetch(plane, 0, 2);
        __builtin_prefetch(plane + kPlaneBytes / 2, 0, 2);
      }
      Bits carry = add_planes<4>(counter, planes, codes);
#pragma GCC unroll 4
      for (int bit = 4; bit < 8; ++bit) {
        const Bits sum = counter[bit] ^ carry;
        carry &= counter[bit];
        counter[bit] = sum;
      }
    }
  }

  // One round of an 8 x 8 bit transposition within every byte.
  template <int Shift>
  [[gnu::always_inline]] static void exchange(Bits* counter, uint32_t low) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      if ((i & Shift) != 0) continue;
      const Bits a = counter[i];
      const Bits b = counter[i + Shift];
      counter[i] = Isa::choose(Bits{} + low, a, b << Shift);
      counter[i + Shift] = Isa::choose(Bits{} + low, a >> Shift, b);
    }
  }

  static void scan(const ScanPlan& plan, const Codes& codes, int16_t gain, int16_t base,
                   int16_t* cosines, int16_t* peaks) {
    const auto [block, next, spreads, priors] = codes;
    const Words middle = splat(static_cast<int16_t>(plan.total * 64));
    for (size_t byte = 0; byte < kPlaneBytes; byte += kBytes) {
      // These are read after the planes, in an order that the CPU would not foresee.
      for (size_t row = byte; row < kBlockRows; row += kPlaneBytes) {
#pragma GCC unroll 2
        for (size_t line = 0; line < kBytes; line += 32) {
          __builtin_prefetch(spreads + row + line);
          __builtin_prefetch(priors + row + line);
          __builtin_prefetch(cosines + row + line);
        }
      }
      Bits counter[8] = {};
      count(counter, plan.planes, plan.heavy, block + byte, next, byte / kBytes);
#pragma GCC unroll 7
      for (int bit = 7; bit > 0; --bit) counter[bit] = counter[bit - 1];
      counter[0] = Bits{};
      count(counter, plan.planes + plan.heavy, plan.light, block + byte, next, byte / kBytes);
      exchange<1>(counter, 0x55555555);
      exchange<2>(counter, 0x33333333);
      exchange<4>(counter, 0x0f0f0f0f);
      Words peak[2] = {splat(kHidden), splat(kHidden)};
#pragma GCC unroll 8
      for (size_t bit = 0; bit < 8; ++bit) {
        const Words halves[2] = {Isa::widen_low(counter[bit]), Isa::widen_high(counter[bit])};
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; ++half) {
          const size_t row = bit * kPlaneBytes + byte + half * kWords;
          const Words factor = Isa::scale(load<Words>(spreads + row), splat(gain));
          const Words cosine = Isa::scale((halves[half] << 7) - middle, factor) + base;
          store(cosines + row, cosine);
          const Words prior = load<Words>(priors + row);
          peak[half] = highest(peak[half], unless_hidden(prior, cosine, prior));
        }
      }
      store(peaks + byte, peak[0]);
      store(peaks + byte + kWords, peak[1]);
    }
  }

  static int32_t dot(const int16_t* query, const int8_t* row, size_t dim) {
    typename Isa::Sums sums[2] = {};
    size_t i = 0;
    for (; i + 2 * kWords <= dim; i += 2 * kWords) {
      sums[0] = Isa::multiply_add(sums[0], load<Words>(query + i), row + i);
      sums[1] = Isa::multiply_add(sums[1], load<Words>(query + i + kWords), row + i + kWords);
    }
    if (i < dim) sums[0] = Isa::multiply_add(sums[0], load<Words>(query + i), row + i);
    return Isa::total(sums[0] + sums[1]);
  }

  static void dots(const int16_t* query, const int8_t* const* rows, size_t count, size_t dim,
                   int32_t* products) {
    constexpr size_t kAhead = 4 * kDotGroup;
    for (size_t row = 0; row < kAhead && row < count; ++row) {
      for (size_t i = 0; i < dim; i += 64) __builtin_prefetch(rows[row] + i);
    }
    for (size_t first = 0; first < count; first += kDotGroup) {
      const int8_t* const* const these = rows + first;
      const int8_t* const* const later = first + kAhead < count ? these + kAhead : these;
      typename Isa::Sums sums[kDotGroup] = {};
      for (size_t i = 0; i < dim; i += kWords) {
        const Words factors = load<Words>(query + i);
#pragma GCC unroll 4
        for (size_t row = 0; row < kDotGroup; ++row) {
          if (i % 64 == 0) __builtin_prefetch(later[row] + i);
          sums[row] = Isa::multiply_add(sums[row], factors, these[row] + i);
        }
      }
      Isa::store_totals(sums, products + first);
    }
  }

  static Words low_halves(const uint32_t* tallies) {
    return Isa::low_halves(load<Bits>(tallies), load<Bits>(tallies + kWords / 2));
  }
  static Words unless_hidden(Words priors, Words shown, Words hidden) {
    return priors == kHidden ? hidden : shown;
  }
  static Words highest(Words a, Words b) { return a > b ? a : b; }

  static int16_t best_tally(const uint32_t* tallies, const int16_t* priors, size_t rows) {
    Words best = {};
    for (size_t row = 0; row < rows; row += kWords) {
      const Words scores = low_halves(tallies + row) & int16_t{kTallyScore};
      best = highest(best, unless_hidden(load<Words>(priors + row), scores, Words{}));
    }
    int16_t result = 0;
    for (size_t i = 0; i < kWords; ++i) result = best[i] > result ? best[i] : result;
    return result;
  }

  static void find_peaks(const int16_t* block, int16_t* peaks) {
    for (size_t group = 0; group < kBlockGroups; group += kWords) {
      Words peak = load<Words>(block + group);
#pragma GCC unroll 7
      for (size_t i = 1; i < kGroupRows; ++i) {
        peak = highest(peak, load<Words>(block + i * kBlockGroups + group));
      }
      store(peaks + group, peak);
    }
  }

  static void blend(const Blend& given, const int16_t* cosines, const uint32_t* tallies,
                    const int16_t* priors, size_t rows, int16_t* scores, int16_t* peaks) {
    const Blend blend = given;  // a copy, which the stores below cannot alias
    Words before = {};
    Words here = {};
    Words own = {};
    for (size_t row = 0; row <= rows; row += kWords) {
      Words after = {};
      Words next_own = {};
      if (row < rows) {
        const Words tally = low_halves(tallies + row);
        const Words prior = load<Words>(priors + row);
        const Words match = Isa::scale(load<Words>(cosines + row), splat(blend.cosine)) +
                            Isa::scale(tally & int16_t{kTallyScore}, splat(blend.lexical));
        after = unless_hidden(prior, match, Words{});
        Words score = (prior >> kPriorShift) + match + ((tally >> 15) & blend.flag);
        for (const auto& tag : blend.tags) score += ((prior & tag.any) != 0) & tag.gain;
        next_own = unless_hidden(prior, score, prior);
      }
      if (row > 0) {
        const Words around = Isa::shift_in_last(before, here) + Isa::shift_in_first(here, after);
        const Words bonus = Isa::scale(around, splat(blend.neighbours));
        store(scores + row - kWords, own + unless_hidden(own, bonus, Words{}));
        if (row % kBlockRows == 0) {
          find_peaks(scores + row - kBlockRows, peaks + row / kGroupRows - kBlockGroups);
        }
      }
      before = here;
      here = after;
      own = next_own;
    }
  }

  static void fold(const int16_t* values, size_t size, size_t lanes, int16_t* out) {
    for (size_t lane = 0; lane < lanes; lane += kWords) store(out + lane, splat(kHidden));
    for (size_t first = 0; first < size; first += lanes) {
      for (size_t lane = 0; lane < lanes && first + lane < size; lane += kWords) {
        store(out + lane, highest(load<Words>(out + lane), load<Words>(values + first + lane)));
      }
    }
  }

  static int16_t bar(const int16_t* values, size_t size, size_t count) {
    int bar = kHidden;
    for (int step = 1 << 15; step != 0; step >>= 1) {
      const Words below = splat(static_cast<int16_t>(bar + step - 1));
      size_t reached = 0;
      for (size_t i = 0; i < size; i += kWords) {
        reached += Isa::count_above(load<Words>(values + i), below);
      }
      bar += reached >= count ? step : 0;
    }
    return static_cast<int16_t>(bar == kHidden ? kHidden + 1 : bar);
  }

  // Writes `first` plus the place of each set bit. It may write anything up to the 32nd place.
  static size_t list_bits(uint32_t bits, uint32_t first, uint32_t* places) {
    if constexpr (requires { Isa::list_bits(bits, first, places); }) {
      return Isa::list_bits(bits, first, places);
    } else {
      // Four at a time, whether they are there or not, so that the branch is seldom mispredicted.
      uint32_t* place = places;
      uint64_t left = bits;
      do {
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i, left &= left - 1) {
          *place++ = first + static_cast<uint32_t>(__builtin_ctzll(left | uint64_t{1} << 32));
        }
      } while (left != 0);
      return static_cast<size_t>(__builtin_popcount(bits));
    }
  }

  static size_t reaching(const int16_t* values, size_t size, int16_t bar, uint32_t* places) {
    const Words below = splat(static_cast<int16_t>(bar - 1));
    size_t found = 0;
    for (size_t i = 0; i < size; i += 32) {
      found +=
          list_bits(Isa::mask_above(values + i, below), static_cast<uint32_t>(i), places + found);
    }
    return found;
  }

  static uint32_t nearest(const AskedCodes& asked, const uint64_t* codes, const uint16_t* words,
                          size_t count, int16_t bar, uint8_t* most) {
    using Longs = typename Isa::Longs;
    constexpr size_t kLanes = kBytes / 8;
    Words best[kAskedWords / kLanes] = {};
    uint32_t above = 0;
    for (size_t i = count; i-- > 0;) {
      const uint64_t* const code = codes + words[i] * kCodeParts;
      Words its_best = {};
#pragma GCC unroll 4
      for (size_t first = 0; first < kAskedWords; first += kLanes) {
        const auto differing = [&](size_t part) {
          return Isa::count_by_byte(Bits(load<Longs>(&asked[part][first]) ^ code[part]));
        };
        const auto bits = Words(64 * kCodeParts - Isa::sum_bytes(differing(0) + differing(1)));
        best[first / kLanes] = highest(best[first / kLanes], bits);
        its_best = first == 0 ? bits : highest(its_best, bits);
      }
      above = 2 * above + (Isa::count_above(its_best, splat(bar)) != 0 ? 1 : 0);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < kAskedWords; ++i) {
      most[i] = static_cast<uint8_t>(Longs(best[i / kLanes])[i % kLanes]);
    }
    return above;
  }

 public:
  static constexpr Kernels table(const char* name) {
    return {name, scan, dot, dots, best_tally, blend, fold, bar, reaching, nearest};
  }
};

}  // namespace rankledger
