// Leaves only the best few of each group, so that many copies of one text crowd nothing out.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace rankledger {

// Orders by the value and then the place, in one comparison that needs no branch.
inline uint64_t key_of(float value, uint32_t place) {
  const auto bits = std::bit_cast<int32_t>(value + 0.F);  // The sum is never minus zero.
  return uint64_t{static_cast<uint32_t>(bits ^ ((bits >> 31) | INT32_MIN))} << 32 | place;
}

// `best` is in falling order.
template <size_t kCount>
void keep_highest(std::array<uint64_t, kCount>& best, uint64_t next) {
  for (uint64_t& kept : best) next = std::min(next, std::exchange(kept, std::max(kept, next)));
}

template <size_t kMostOfGroup>
class Thinning {
 public:
  // `key` orders the items, and `group` gives a well-mixed hash. The best of the rest stay too, as
  // far as it takes to have `least`.
  template <class Item, class Key, class Group>
  void thin(std::vector<Item>& items, size_t least, Key key, Group group) {
    places_.assign(std::bit_ceil(2 * items.size() + 1), 0);
    groups_.clear();
    group_of_.clear();
    for (const Item& item : items) {
      group_of_.push_back(find(group(item)));
      keep_highest(groups_[group_of_.back()].best, key(item));
    }
    size_t kept = 0;
    for (size_t i = 0; i < items.size(); ++i) {
      if (key(items[i]) >= groups_[group_of_[i]].best.back()) std::swap(items[kept++], items[i]);
    }
    const size_t size = std::min(std::max(kept, least), items.size());
    if (size > kept) {
      const auto rest = items.begin() + static_cast<ptrdiff_t>(kept);
      std::ranges::nth_element(rest, rest + (size - kept), items.end(), std::greater(), key);
    }
    items.resize(size);
  }

 private:
  struct Members {
    uint64_t hash;
    std::array<uint64_t, kMostOfGroup> best{};
  };

  uint32_t find(uint64_t hash) {
    for (size_t place = hash >> 32U;; ++place) {
      uint32_t& number = places_[place & (places_.size() - 1)];
      if (number == 0) {
        groups_.push_back({hash});
        number = static_cast<uint32_t>(groups_.size());
      }
      if (groups_[number - 1].hash == hash) return number - 1;
    }
  }

  std::vector<uint32_t> places_;  // open addressing; one more than a group's place in `groups_`
  std::vector<Members> groups_;
  std::vector<uint32_t> group_of_;  // by item
};

}  // namespace rankledger
