// Numbers hashes in the order in which they first come.
#pragma once

#include <cstdint>
#include <vector>

namespace rankledger::plan {

// A long output brings a phrase for each word, and std::unordered_map would allocate for each.
class Ids {
 public:
  [[nodiscard]] size_t size() const { return hashes_.size(); }

  void prefetch(uint64_t hash) const { __builtin_prefetch(&slots_[first_slot(hash)]); }

  uint32_t of(uint64_t hash) {
    size_t at = first_slot(hash);
    for (; slots_[at].id != kFree; at = next_slot(at)) {
      if (slots_[at].check == check_of(hash) && hashes_[slots_[at].id] == hash)
        return slots_[at].id;
    }
    const auto id = static_cast<uint32_t>(hashes_.size());
    slots_[at] = {id, check_of(hash)};
    hashes_.push_back(hash);
    if (2 * hashes_.size() > slots_.size()) grow();
    return id;
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;
  static constexpr size_t kFirstSlots = 64;

  struct Slot {
    uint32_t id = kFree;
    uint32_t check = 0;
  };

  static uint32_t check_of(uint64_t hash) { return static_cast<uint32_t>(hash >> 32U); }
  [[nodiscard]] size_t first_slot(uint64_t hash) const { return hash & (slots_.size() - 1); }
  [[nodiscard]] size_t next_slot(size_t at) const { return (at + 1) & (slots_.size() - 1); }

  void grow() {
    slots_.assign(2 * slots_.size(), {});
    for (uint32_t id = 0; id < hashes_.size(); ++id) {
      size_t at = first_slot(hashes_[id]);
      while (slots_[at].id != kFree) at = next_slot(at);
      slots_[at] = {id, check_of(hashes_[id])};
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kFirstSlots);
  std::vector<uint64_t> hashes_;
};

}  // namespace rankledger::plan
