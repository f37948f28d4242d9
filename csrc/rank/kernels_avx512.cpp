#if defined(__x86_64__)

#include <immintrin.h>

#include "rank/kernels_simd.h"

namespace rankledger {
namespace {

struct Avx512 {
  using Bits = uint32_t __attribute__((vector_size(64)));
  using Words = int16_t __attribute__((vector_size(64)));
  using Sums = int32_t __attribute__((vector_size(64)));
  using Longs = uint64_t __attribute__((vector_size(64)));
  using Raw = __m512i;

  template <int Table>
  static Bits logic(Bits a, Bits b, Bits c) {
    return Bits(_mm512_ternarylogic_epi32(Raw(a), Raw(b), Raw(c), Table));
  }
  static Bits majority(Bits a, Bits b, Bits c) { return logic<0xe8>(a, b, c); }
  static Bits parity(Bits a, Bits b, Bits c) { return logic<0x96>(a, b, c); }
  static Bits choose(Bits mask, Bits set, Bits clear) { return logic<0xca>(mask, set, clear); }

  static Bits count_by_byte(Bits bits) {
    const Raw counts =
        _mm512_broadcast_i32x4(_mm_set_epi64x(0x0403030203020201, 0x0302020102010100));
    return Bits(_mm512_shuffle_epi8(counts, Raw(bits & 0x0f0f0f0f))) +
           Bits(_mm512_shuffle_epi8(counts, Raw(bits >> 4 & 0x0f0f0f0f)));
  }
  static Longs sum_bytes(Bits bytes) { return Longs(_mm512_sad_epu8(Raw(bytes), Raw{})); }

  static Words widen_low(Bits bytes) {
    return Words(_mm512_cvtepu8_epi16(_mm512_castsi512_si256(Raw(bytes))));
  }
  static Words widen_high(Bits bytes) {
    return Words(_mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(Raw(bytes), 1)));
  }
  static Words low_halves(Bits a, Bits b) {
    const Raw packed = _mm512_packus_epi32(Raw(a & 0xffff), Raw(b & 0xffff));
    return Words(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed));
  }
  static Words shift_in_last(Words before, Words here) {
    return Words(_mm512_alignr_epi8(Raw(here), _mm512_alignr_epi64(Raw(here), Raw(before), 6), 14));
  }
  static Words shift_in_first(Words here, Words after) {
    return Words(_mm512_alignr_epi8(_mm512_alignr_epi64(Raw(after), Raw(here), 2), Raw(here), 2));
  }

  static Words scale(Words a, Words b) { return Words(_mm512_mulhrs_epi16(Raw(a), Raw(b))); }
  static Sums multiply_add(Sums sums, Words query, const int8_t* row) {
    const Raw wide =
        _mm512_cvtepi8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(row)));
    return sums + Sums(_mm512_madd_epi16(Raw(query), wide));
  }
  static int32_t total(Sums sums) { return _mm512_reduce_add_epi32(Raw(sums)); }
  static void store_totals(const Sums* sums, int32_t* totals) {
    const auto pair = [](Sums a, Sums b) {
      return _mm512_add_epi32(_mm512_unpacklo_epi32(Raw(a), Raw(b)),
                              _mm512_unpackhi_epi32(Raw(a), Raw(b)));
    };
    const Raw low = pair(sums[0], sums[1]);
    const Raw high = pair(sums[2], sums[3]);
    const Raw all =
        _mm512_add_epi32(_mm512_unpacklo_epi64(low, high), _mm512_unpackhi_epi64(low, high));
    const __m256i half =
        _mm256_add_epi32(_mm512_castsi512_si256(all), _mm512_extracti64x4_epi64(all, 1));
    _mm_storeu_si128(
        reinterpret_cast<__m128i*>(totals),
        _mm_add_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1)));
  }

  static size_t count_above(Words values, Words bar) {
    return __builtin_popcount(_mm512_cmpgt_epi16_mask(Raw(values), Raw(bar)));
  }
  static uint32_t mask_above(const int16_t* values, Words bar) {
    return _mm512_cmpgt_epi16_mask(_mm512_loadu_si512(values), Raw(bar));
  }
  static size_t list_bits(uint32_t bits, uint32_t first, uint32_t* places) {
    const Bits low = Bits{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;
    _mm512_storeu_si512(places, _mm512_maskz_compress_epi32(bits & 0xffff, Raw(low)));
    _mm512_storeu_si512(places + __builtin_popcount(bits & 0xffff),
                        _mm512_maskz_compress_epi32(bits >> 16, Raw(low + 16)));
    return __builtin_popcount(bits);
  }
};

}  // namespace

extern constexpr Kernels kAvx512Kernels = SimdKernels<Avx512>::table("avx512");

}  // namespace rankledger

#endif
