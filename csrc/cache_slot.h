// A place in a cache that threads share without a lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace rankledger {

// A slot that two threads wrote at once fails its check, and so reads as a miss.
class CacheSlot {
 public:
  [[nodiscard]] std::optional<uint64_t> find(uint64_t hash) const {
    const uint64_t value = value_.load(std::memory_order_relaxed);
    if ((check_.load(std::memory_order_relaxed) ^ value) != hash) return std::nullopt;
    return value;
  }

  void keep(uint64_t hash, uint64_t value) {
    value_.store(value, std::memory_order_relaxed);
    check_.store(hash ^ value, std::memory_order_relaxed);
  }

 private:
  std::atomic<uint64_t> value_;
  std::atomic<uint64_t> check_;  // the key's hash XOR the value
};

}  // namespace rankledger
