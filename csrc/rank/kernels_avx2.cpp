#if defined(__x86_64__)

#include <immintrin.h>

#include "rank/kernels_simd.h"

namespace rankledger {
namespace {

struct Avx2 {
  using Bits = uint32_t __attribute__((vector_size(32)));
  using Words = int16_t __attribute__((vector_size(32)));
  using Sums = int32_t __attribute__((vector_size(32)));
  using Longs = uint64_t __attribute__((vector_size(32)));
  using Raw = __m256i;

  // These two share b ^ c, which does not wait for the running sum in a.
  static Bits majority(Bits a, Bits b, Bits c) { return (b & c) | (a & (b ^ c)); }
  static Bits parity(Bits a, Bits b, Bits c) { return a ^ (b ^ c); }
  static Bits choose(Bits mask, Bits set, Bits clear) { return (mask & set) | (~mask & clear); }

  static Bits count_by_byte(Bits bits) {
    const Raw counts =
        _mm256_broadcastsi128_si256(_mm_set_epi64x(0x0403030203020201, 0x0302020102010100));
    return Bits(_mm256_shuffle_epi8(counts, Raw(bits & 0x0f0f0f0f))) +
           Bits(_mm256_shuffle_epi8(counts, Raw(bits >> 4 & 0x0f0f0f0f)));
  }
  static Longs sum_bytes(Bits bytes) { return Longs(_mm256_sad_epu8(Raw(bytes), Raw{})); }

  static Words widen_low(Bits bytes) {
    return Words(_mm256_cvtepu8_epi16(_mm256_castsi256_si128(Raw(bytes))));
  }
  static Words widen_high(Bits bytes) {
    return Words(_mm256_cvtepu8_epi16(_mm256_extracti128_si256(Raw(bytes), 1)));
  }
  static Words low_halves(Bits a, Bits b) {
    const Raw packed = _mm256_packus_epi32(Raw(a & 0xffff), Raw(b & 0xffff));
    return Words(_mm256_permute4x64_epi64(packed, 0xd8));
  }
  static Raw straddle(Words first, Words second) {
    return _mm256_permute2x128_si256(Raw(first), Raw(second), 0x21);
  }
  static Words shift_in_last(Words before, Words here) {
    return Words(_mm256_alignr_epi8(Raw(here), straddle(before, here), 14));
  }
  static Words shift_in_first(Words here, Words after) {
    return Words(_mm256_alignr_epi8(straddle(here, after), Raw(here), 2));
  }

  static Words scale(Words a, Words b) { return Words(_mm256_mulhrs_epi16(Raw(a), Raw(b))); }
  static Sums multiply_add(Sums sums, Words query, const int8_t* row) {
    const Raw wide = _mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(row)));
    return sums + Sums(_mm256_madd_epi16(Raw(query), wide));
  }
  static int32_t total(Sums sums) {
    const Raw all = Raw(sums);
    __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
    sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4e));
    return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xb1)));
  }
  static void store_totals(const Sums* sums, int32_t* totals) {
    const Raw all = _mm256_hadd_epi32(_mm256_hadd_epi32(Raw(sums[0]), Raw(sums[1])),
                                      _mm256_hadd_epi32(Raw(sums[2]), Raw(sums[3])));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(totals),
                     _mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1)));
  }

  static size_t count_above(Words values, Words bar) {
    return static_cast<size_t>(__builtin_popcount(_mm256_movemask_epi8(Raw(values > bar)))) / 2;
  }
  static uint32_t mask_above(const int16_t* values, Words bar) {
    const auto* halves = reinterpret_cast<const Raw*>(values);
    const Raw packed = _mm256_packs_epi16(Raw(Words(_mm256_loadu_si256(halves)) > bar),
                                          Raw(Words(_mm256_loadu_si256(halves + 1)) > bar));
    return _mm256_movemask_epi8(_mm256_permute4x64_epi64(packed, 0xd8));
  }
};

}  // namespace

extern constexpr Kernels kAvx2Kernels = SimdKernels<Avx2>::table("avx2");

}  // namespace rankledger

#endif
