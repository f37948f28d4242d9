// Reads a word sixteen bytes at once. A loop over its letters would mispredict where it ends.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "hash.h"
#include "text/characters.h"

namespace rankledger {

using Sixteen = uint8_t __attribute__((vector_size(16)));
using Halves = std::array<uint64_t, 2>;
static_assert(std::endian::native == std::endian::little);

[[gnu::noinline]] inline Sixteen last_bytes(std::string_view text, size_t position) {
  std::array<char, sizeof(Sixteen)> bytes{};
  text.copy(bytes.data(), bytes.size(), position);
  return std::bit_cast<Sixteen>(bytes);
}

// With zeros past the end of the text.
inline Sixteen sixteen_at(std::string_view text, size_t position) {
  Sixteen bytes;
  if (position + sizeof bytes > text.size()) [[unlikely]]
    return last_bytes(text, position);
  std::memcpy(&bytes, text.data() + position, sizeof bytes);
  return bytes;
}

// A bit for each lane in which a comparison held.
template <class Truths>
uint32_t bits_of_lanes(Truths truths) {
#ifdef __SSE2__
  using Chars = char __attribute__((vector_size(16)));
  return __builtin_ia32_pmovmskb128(std::bit_cast<Chars>(truths));
#else
  const auto halves = std::bit_cast<Halves>(truths);
  const auto bits = [](uint64_t half) {
    return (half & 0x8040201008040201) * 0x0101010101010101 >> 56U;
  };
  return static_cast<uint32_t>(bits(halves[0]) | bits(halves[1]) << 8U);
#endif
}

inline uint32_t bits_between(Sixteen bytes, uint8_t first, uint8_t last) {
  return bits_of_lanes(bytes - first <= static_cast<uint8_t>(last - first));
}

// Of one sixteen bytes, padded with zeros, after the hash of those before.
constexpr uint64_t hash_of_halves(Halves halves, uint64_t before = 1) {
  return hash_step(hash_step(before, halves[0]), halves[1]);
}

inline uint64_t hash_of_first(Sixteen bytes, size_t count) {
  constexpr Sixteen kPlaces = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const auto kept = std::bit_cast<Sixteen>(kPlaces < static_cast<uint8_t>(count));
  return hash_of_halves(std::bit_cast<Halves>(bytes & kept));
}

// It ignores ASCII case.
constexpr uint64_t hash_of_spelling(std::string_view word) {
  uint64_t hash = 1;
  for (size_t first = 0; first < word.size(); first += sizeof(Halves)) {
    Halves halves{};
    for (size_t i = 0; i < sizeof(Halves) && first + i < word.size(); ++i) {
      halves[i / 8] |= uint64_t{static_cast<uint8_t>(to_lower(word[first + i]))} << i % 8 * 8;
    }
    hash = hash_of_halves(halves, hash);
  }
  return hash;
}

struct WrittenWord {
  std::string_view text;
  uint64_t hash;
  bool has_digit;
  bool is_plain;  // ASCII letters, of which only the first may be a capital
};

// The letters and digits of spaced scripts from `begin` on, read one by one.
inline WrittenWord any_spelling_at(std::string_view text, size_t begin) {
  size_t end = begin;
  for (Character next = character_at(text, end); next.script == Script::kSpaced;
       next = character_at(text, end)) {
    end += next.size;
  }
  const std::string_view word = text.substr(begin, end - begin);
  return {.text = word,
          .hash = hash_of_spelling(word),
          .has_digit = std::ranges::any_of(word, is_digit),
          .is_plain = is_letter(word[0]) && std::ranges::all_of(word.substr(1), is_lower)};
}

// The same, but quick for a short word in ASCII.
[[gnu::always_inline]] inline WrittenWord spelling_at(std::string_view text, size_t begin) {
  const Sixteen bytes = sixteen_at(text, begin);
  const Sixteen lowered = bytes | 0x20;
  const uint32_t digits = bits_between(bytes, '0', '9');
  const auto size = static_cast<size_t>(std::countr_one(digits | bits_between(lowered, 'a', 'z')));
  const uint32_t goes_on = bits_between(bytes, 0x80, 0xFF) | 1U << sizeof bytes;
  if ((goes_on >> size & 1U) != 0) [[unlikely]]
    return any_spelling_at(text, begin);
  const uint32_t word = (1U << size) - 1;
  return {.text = {text.data() + begin, size},
          .hash = hash_of_first(lowered, size),
          .has_digit = (digits & word) != 0,
          .is_plain = ((digits | (bits_between(bytes, 'A', 'Z') & ~1U)) & word) == 0};
}

}  // namespace rankledger
