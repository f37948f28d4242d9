#include "rank/near_words.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "rank/surroundings.h"
#include "text/characters.h"

namespace rankledger {
namespace {

// In how many bits the codes of two such words agree.
constexpr uint8_t kBitsOfUnrelated = 74, kBitsOfRelated = 85, kBitsOfSynonyms = 93;
constexpr int kFullNearness = kBitsOfSynonyms - kBitsOfUnrelated;
constexpr float kWholeShare = 16384;
constexpr float kLeastContrast = 0.05F;  // what a word keeps of its weight, though all have it

static_assert(std::tuple_size_v<WordCodes::Code> == kCodeParts);

}  // namespace

void NearWords::start(const Index& index, const View& view, std::string_view subgoal) {
  index_ = nullptr;
  // The table has English words, and only the letters of other scripts.
  if (!index.has_key_words() || 2 * std::ranges::count_if(subgoal, is_ascii) < std::ssize(subgoal))
    return;
  const WordCodes& words = index.table()->word_codes();
  const KeyWords key_words = words.key_words(index.table()->pieces_of(subgoal), kAskedWords);
  if (key_words.count == 0) return;
  index_ = &index;
  view_ = &view;
  rows_.fill(std::numeric_limits<Row>::max());
  for (size_t i = 0; i < kAskedWords; ++i) {
    const uint16_t piece = key_words.pieces[i < key_words.count ? i : 0];
    for (size_t part = 0; part < kCodeParts; ++part) asked_[part][i] = words.codes()[piece][part];
    weights_[i] = i < key_words.count ? words.weight(piece) : 0;
  }
}

const NearWords::Compared& NearWords::compare(Row row) const {
  Compared& compared = compared_[row % kRemembered];
  if (std::exchange(rows_[row % kRemembered], row) == row) return compared;
  const KeyWords& held = index_->key_words(row);
  const uint32_t related =
      kernels().nearest(asked_, index_->table()->word_codes().codes().data()->data(),
                        held.pieces.data(), held.count, kBitsOfRelated, compared.nearness.data());
  for (uint8_t& bits : compared.nearness) {
    bits = std::min(std::max(bits, kBitsOfUnrelated), kBitsOfSynonyms) - kBitsOfUnrelated;
  }
  compared.pairs = 0;
  for (uint32_t seconds = related & related << 1U; seconds != 0; seconds &= seconds - 1) {
    // The pieces of one long name are no phrase.
    const Piece second = held.pieces[std::countr_zero(seconds)];
    compared.pairs += index_->table()->vocabulary().continues(second) ? 0 : 1;
  }
  return compared;
}

void NearWords::contrast(std::span<const Row> best) {
  const auto codes = index_->table()->word_codes().codes();
  for (const Row row : best) {
    for (const uint16_t piece : index_->key_words(row).pieces) __builtin_prefetch(&codes[piece]);
  }
  std::array<int, kAskedWords> sums{};
  for (const Row row : best) {
    const Nearness& nearness = compare(row).nearness;
    for (size_t i = 0; i < kAskedWords; ++i) sums[i] += nearness[i];
  }
  std::array<float, kAskedWords> weights{};
  float total = 0;
  for (size_t i = 0; i < kAskedWords; ++i) {
    const float usual = static_cast<float>(sums[i]) / (kFullNearness * kMostContrasted);
    total += weights[i] = weights_[i] * (1 + kLeastContrast - usual);
  }
  for (size_t i = 0; i < kAskedWords; ++i) {
    shares_[i] = static_cast<int16_t>(weights[i] / total * kWholeShare);
  }
}

float NearWords::share_of(const Nearness& nearness) const {
  int sum = 0;
  for (size_t i = 0; i < kAskedWords; ++i) sum += shares_[i] * nearness[i];
  return static_cast<float>(sum) * (1 / (kWholeShare * kFullNearness));
}

NearWords::Values NearWords::values(Row row, bool looks_around) const {
  const Compared own = compare(row);
  Nearness nearest = own.nearness;
  const auto add = [&](Slot IndexedEntry::* direction, int count) {
    const IndexedEntry* entry = &index_->entries()[index_->passages()[row].entry];
    for (; count > 0 && entry->*direction != kNoSlot; --count) {
      entry = &index_->entries()[entry->*direction];
      if (!view_->shows_row(entry->first_row)) continue;
      const Nearness its = compare(entry->first_row).nearness;
      for (size_t i = 0; i < kAskedWords; ++i) nearest[i] = std::max(nearest[i], its[i]);
    }
  };
  if (looks_around) {
    add(&IndexedEntry::previous, kCoverageBefore);
    add(&IndexedEntry::next, kCoverageAfter);
  }
  return {.own = share_of(own.nearness),
          .around = share_of(nearest),
          .phrase = own.pairs == 0 ? 0 : std::log(static_cast<float>(1 + own.pairs))};
}

}  // namespace rankledger
