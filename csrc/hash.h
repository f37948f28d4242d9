// The hash behind the file's checksums. Stored ledgers depend on it, so it never changes.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace rankledger {

// 2^64 over the golden ratio. A product with it has well-mixed high bits.
inline constexpr uint64_t kHashMultiplier = 0x9e3779b97f4a7c15;

constexpr uint64_t hash_step(uint64_t state, uint64_t word) {
  const uint64_t product = (state ^ word) * kHashMultiplier;
  return product ^ (product >> 29);
}

inline uint64_t hash_bytes(std::string_view bytes, uint64_t seed = 0) {
  // Four lanes hide the latency of the multiplication.
  uint64_t lanes[4] = {hash_step(seed, bytes.size() + 1), 1, 2, 3};
  uint64_t words[4];
  constexpr size_t kStride = sizeof words;
  for (; bytes.size() >= kStride; bytes.remove_prefix(kStride)) {
    std::memcpy(words, bytes.data(), kStride);
    for (int i = 0; i < 4; ++i) lanes[i] = hash_step(lanes[i], words[i]);
  }
  std::memset(words, 0, sizeof words);
  if (!bytes.empty()) std::memcpy(words, bytes.data(), bytes.size());
  uint64_t state = 0;
  for (int i = 0; i < 4; ++i) state = hash_step(state, hash_step(lanes[i], words[i]));
  return hash_step(state, 0);
}

}  // namespace rankledger
