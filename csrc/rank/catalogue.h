// Each entry's id, step, time, run and source: what filters ask about, arranged so that they ask
// cheaply.
#pragma once

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "entry.h"

namespace rankledger {

// An entry's place in the index. Slots are in the order of writing.
using Slot = uint32_t;
inline constexpr Slot kNoSlot = std::numeric_limits<Slot>::max();
inline constexpr int64_t kNoStep = std::numeric_limits<int64_t>::max();

// A run, an agent or a source as a hash, or 0 for none.
using Name = uint64_t;
Name name_hash(const std::optional<std::string>& name);

struct Labels {
  Name run = 0, source = 0;
  Name thread = 0;  // the run and the agent
  Name owner = 0;   // the tag that a served run's name starts with
  bool operator==(const Labels&) const = default;
};
Labels labels_of(const Entry& entry);

struct EntryDetails {
  Id id = 0;
  int64_t step = kNoStep;
};

class Catalogue {
 public:
  void add(Id id, int64_t step, double time, const Labels& labels);
  void reserve(size_t entries);

  [[nodiscard]] const std::vector<EntryDetails>& details() const { return details_; }
  [[nodiscard]] const Labels& labels(Slot slot) const { return labels_[labels_by_slot_[slot]]; }
  [[nodiscard]] const std::vector<double>& times() const { return times_; }  // by slot
  // By their times, so that an old log does not become the present by being imported.
  [[nodiscard]] bool is_later(Slot a, Slot b) const {
    return times_[a] != times_[b] ? times_[a] > times_[b] : a > b;
  }
  // How many entries have an id up to this one.
  [[nodiscard]] Slot slots_through(Id id) const;
  [[nodiscard]] Slot slot_of(Id id) const;
  // Appends the entries whose step is from `first` to `last`.
  void find_steps(int64_t first, int64_t last, std::vector<Slot>& slots) const;
  // Visits the entries from `begin` to `end` whose time is wanted, for as long as `visit` returns
  // true. `wants(earliest, latest)` says whether any time between the two is.
  template <class Wants, class Visit>
  void for_each_within(Wants wants, Slot begin, Slot end, Visit visit) const {
    for (Slot slot = begin; slot < end;) {
      const Zone& zone = zones_[slot / kZoneSlots];
      const auto next =
          static_cast<Slot>(std::min<size_t>(end, (slot / kZoneSlots + 1) * kZoneSlots));
      if (!wants(zone.earliest, zone.latest)) slot = next;
      for (; slot < next; ++slot) {
        if (wants(times_[slot], times_[slot]) && !visit(slot)) return;
      }
    }
  }

  // Consecutive entries of one run.
  struct Stretch {
    Name run, owner;
    Slot begin, end;
  };
  [[nodiscard]] const std::vector<Stretch>& stretches() const { return stretches_; }

 private:
  static constexpr size_t kZoneSlots = 64;
  struct Zone {
    int64_t least_step = kNoStep, most_step = -kNoStep;
    double earliest = 0, latest = 0;
  };

  std::vector<EntryDetails> details_;
  std::vector<double> times_;
  std::vector<Labels> labels_;  // Few sets of them are distinct, so each is kept once.
  std::vector<uint32_t> labels_by_slot_;
  std::unordered_map<uint64_t, uint32_t> label_places_;
  std::vector<Stretch> stretches_;
  std::vector<Zone> zones_;
};

}  // namespace rankledger
