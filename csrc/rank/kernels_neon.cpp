#if defined(__aarch64__)

#include <arm_neon.h>

#include "rank/kernels_simd.h"

namespace rankledger {
namespace {

struct Neon {
  using Bits = uint32_t __attribute__((vector_size(16)));
  using Words = int16_t __attribute__((vector_size(16)));
  using Sums = int32_t __attribute__((vector_size(16)));
  using Longs = uint64_t __attribute__((vector_size(16)));

  static Bits choose(Bits mask, Bits set, Bits clear) {
    return Bits(vbslq_u32(uint32x4_t(mask), uint32x4_t(set), uint32x4_t(clear)));
  }
  // These two share b ^ c, so that a full adder is three instructions.
  static Bits majority(Bits a, Bits b, Bits c) { return choose(b ^ c, a, b); }
  static Bits parity(Bits a, Bits b, Bits c) { return a ^ (b ^ c); }
  static Bits count_by_byte(Bits bits) { return Bits(vcntq_u8(uint8x16_t(bits))); }
  static Longs sum_bytes(Bits bytes) {
    return Longs(vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(uint8x16_t(bytes)))));
  }

  static Words widen_low(Bits bytes) { return Words(vmovl_u8(vget_low_u8(uint8x16_t(bytes)))); }
  static Words widen_high(Bits bytes) { return Words(vmovl_high_u8(uint8x16_t(bytes))); }
  static Words low_halves(Bits a, Bits b) { return Words(vuzp1q_s16(int16x8_t(a), int16x8_t(b))); }
  static Words shift_in_last(Words before, Words here) {
    return Words(vextq_s16(int16x8_t(before), int16x8_t(here), 7));
  }
  static Words shift_in_first(Words here, Words after) {
    return Words(vextq_s16(int16x8_t(here), int16x8_t(after), 1));
  }

  static Words scale(Words a, Words b) { return Words(vqrdmulhq_s16(int16x8_t(a), int16x8_t(b))); }
  static Sums multiply_add(Sums sums, Words query, const int8_t* row) {
    const int16x8_t wide = vmovl_s8(vld1_s8(row));
    const auto factors = int16x8_t(query);
    const int32x4_t low = vmull_s16(vget_low_s16(factors), vget_low_s16(wide));
    return sums + Sums(vmlal_high_s16(low, factors, wide));
  }
  static int32_t total(Sums sums) { return vaddvq_s32(int32x4_t(sums)); }
  static void store_totals(const Sums* sums, int32_t* totals) {
    vst1q_s32(totals, vpaddq_s32(vpaddq_s32(int32x4_t(sums[0]), int32x4_t(sums[1])),
                                 vpaddq_s32(int32x4_t(sums[2]), int32x4_t(sums[3]))));
  }

  static size_t count_above(Words values, Words bar) {
    return static_cast<size_t>(-vaddvq_s16(int16x8_t(values > bar)));
  }
  static uint32_t mask_above(const int16_t* values, Words bar) {
    const auto above = [&](int i) { return uint8x16_t(Words(vld1q_s16(values + i)) > bar); };
    const uint8x16_t bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t sums = vpaddq_u8(vandq_u8(vuzp1q_u8(above(0), above(8)), bits),
                                vandq_u8(vuzp1q_u8(above(16), above(24)), bits));
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
  }
};

}  // namespace

extern constexpr Kernels kNeonKernels = SimdKernels<Neon>::table("neon");

}  // namespace rankledger

#endif
