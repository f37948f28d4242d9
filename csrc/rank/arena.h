// Zeroed memory that never moves, straight from the system, so that untouched pages cost nothing.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <new>
#include <span>
#include <vector>

namespace rankledger {

class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  ~Arena() {
    for (const auto chunk : chunks_) munmap(chunk.data(), chunk.size());
  }

  template <class T>
  T* allocate(size_t count) {
    const size_t bytes = (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    if (free_.size() < bytes) grow(bytes);
    void* start = free_.data();
    free_ = free_.subspan(bytes);
    return static_cast<T*>(start);
  }

 private:
  static constexpr size_t kAlignment = 128;  // Apple's cache line, and a pair of x86's
  static constexpr size_t kHugePage = size_t{2} << 20;
  static constexpr size_t kLargestChunk = size_t{64} << 20;

  void grow(size_t at_least) {
    const size_t doubled = chunks_.empty() ? 0 : 2 * chunks_.back().size();
    size_t bytes = std::max(at_least, std::min(doubled, kLargestChunk));
    // Whole huge pages, since rescoring reads rows from all over.
    if (bytes > kHugePage / 4) bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
    chunks_.reserve(chunks_.size() + 1);
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    if (bytes >= kHugePage) madvise(start, bytes, MADV_HUGEPAGE);
#endif
    free_ = chunks_.emplace_back(static_cast<std::byte*>(start), bytes);
  }

  std::vector<std::span<std::byte>> chunks_;
  std::span<std::byte> free_;
};

}  // namespace rankledger
