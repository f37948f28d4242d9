// The entries that recalls have read lately, so that most hits cost no query. Thread-safe.
#pragma once

#include <memory>
#include <mutex>

#include "entry.h"

namespace rankledger {

// A cached entry's status may be out of date: the index knows it.
class EntryCache {
 public:
  using Shared = std::shared_ptr<const Entry>;

  // Fills in `entry` of each item whose `id` is here.
  template <class Items>
  void look_up(Items& items) {
    const std::lock_guard guard(mutex_);
    if (places_.empty()) return;
    for (const auto& item : items) __builtin_prefetch(&place_of(item.id));
    for (const auto& item : items) prefetch(place_of(item.id).entry.get(), sizeof(Entry));
    for (auto& item : items) {
      const Place& place = place_of(item.id);
      if (place.id != item.id) continue;
      item.entry = place.entry;
      prefetch(item.entry->text.data(), std::min(item.entry->text.size(), kPrefetchedText));
    }
  }

  Shared find(Id id) {
    const std::lock_guard guard(mutex_);
    return !places_.empty() && place_of(id).id == id ? place_of(id).entry : nullptr;
  }

  void add(Shared entry) {
    if (bytes_of(*entry) > kMostBytes / 4) return;
    const std::lock_guard guard(mutex_);
    places_.resize(kPlaces);
    Place& place = place_of(entry->id);
    evict(place);
    bytes_ += bytes_of(*entry);
    while (bytes_ > kMostBytes) evict(place_of(++hand_));
    place = {entry->id, std::move(entry)};
  }

  void clear() {
    const std::lock_guard guard(mutex_);
    places_.clear();
    bytes_ = 0;
  }

 private:
  static constexpr size_t kPlaces = size_t{1} << 15;
  static constexpr size_t kMostBytes = size_t{24} << 20;
  static constexpr size_t kPrefetchedText = 1024;

  struct Place {
    Id id = 0;
    Shared entry;
  };

  static void prefetch(const void* start, size_t bytes) {
    if (start == nullptr) return;
    for (size_t i = 0; i < bytes; i += 64) __builtin_prefetch(static_cast<const char*>(start) + i);
  }
  static size_t bytes_of(const Entry& entry) {
    return sizeof entry + entry.text.size() + (entry.meta ? entry.meta->size() : 0);
  }
  Place& place_of(Id id) { return places_[static_cast<size_t>(id) % kPlaces]; }
  void evict(Place& place) {
    if (place.entry) bytes_ -= bytes_of(*place.entry);
    place = {};
  }

  std::mutex mutex_;
  std::vector<Place> places_;
  size_t bytes_ = 0;
  Id hand_ = 0;
};

}  // namespace rankledger
