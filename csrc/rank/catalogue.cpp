#include "rank/catalogue.h"

#include <algorithm>

#include "hash.h"
#include "pages.h"

namespace rankledger {
namespace {

constexpr size_t kOwnerTagSize = 16;

// As rankledger.entries.owner_of reads it.
Name owner_name(std::string_view run) {
  const bool is_tagged =
      run.find_first_not_of("0123456789abcdef") == kOwnerTagSize && run[kOwnerTagSize] == '~';
  return is_tagged ? name_hash(std::string(run.substr(0, kOwnerTagSize))) : 0;
}

}  // namespace

Name name_hash(const std::optional<std::string>& name) { return name ? hash_bytes(*name) | 1 : 0; }

Labels labels_of(const Entry& entry) {
  const Name run = name_hash(entry.run);
  return {.run = run,
          .source = name_hash(entry.source),
          .thread = hash_step(hash_step(run, 1), name_hash(entry.agent)),
          .owner = entry.run ? owner_name(*entry.run) : 0};
}

void Catalogue::add(Id id, int64_t step, double time, const Labels& labels) {
  const auto slot = static_cast<Slot>(details_.size());
  uint32_t place = slot == 0 ? 0 : labels_by_slot_.back();
  if (slot == 0 || labels_[place] != labels) {
    const auto [found, is_new] = label_places_.try_emplace(
        hash_step(hash_step(labels.thread, 0), labels.source), labels_.size());
    if (is_new) labels_.push_back(labels);
    place = found->second;
  }
  details_.push_back({id, step});
  labels_by_slot_.push_back(place);
  times_.push_back(time);

  if (slot == 0 || stretches_.back().run != labels.run)
    stretches_.push_back({labels.run, labels.owner, slot});
  stretches_.back().end = slot + 1;
  if (slot % kZoneSlots == 0) zones_.push_back({.earliest = time, .latest = time});
  Zone& zone = zones_.back();
  zone.earliest = std::min(zone.earliest, time);
  zone.latest = std::max(zone.latest, time);
  if (step == kNoStep) return;
  zone.least_step = std::min(zone.least_step, step);
  zone.most_step = std::max(zone.most_step, step);
}

void Catalogue::reserve(size_t entries) {
  reserve_to_fill(details_, entries);
  reserve_to_fill(times_, entries);
  reserve_to_fill(labels_by_slot_, entries);
}

Slot Catalogue::slots_through(Id id) const {
  if (details_.empty() || id <= 0) return 0;
  // Ids rise by one or more, and those asked for are mostly the latest.
  const Id later = std::clamp<Id>(details_.back().id - id, 0, std::ssize(details_));
  const auto end =
      std::ranges::upper_bound(details_.end() - later, details_.end(), id, {}, &EntryDetails::id);
  return static_cast<Slot>(end - details_.begin());
}

Slot Catalogue::slot_of(Id id) const {
  const Slot end = slots_through(id);
  return end != 0 && details_[end - 1].id == id ? end - 1 : kNoSlot;
}

void Catalogue::find_steps(int64_t first, int64_t last, std::vector<Slot>& slots) const {
  for (size_t zone = 0; zone < zones_.size(); ++zone) {
    if (zones_[zone].most_step < first || zones_[zone].least_step > last) continue;
    const size_t end = std::min(details_.size(), (zone + 1) * kZoneSlots);
    for (auto slot = static_cast<Slot>(zone * kZoneSlots); slot < end; ++slot) {
      if (first <= details_[slot].step && details_[slot].step <= last) slots.push_back(slot);
    }
  }
}

}  // namespace rankledger
