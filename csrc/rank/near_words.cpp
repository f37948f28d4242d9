#include "rank/near_words.h"

#include <algorithm>

#include "text/characters.h"

namespace rankledger {
namespace {

// In how many bits the codes of two such words differ.
constexpr uint32_t kBitsOfUnrelated = 54, kBitsOfSynonyms = 35;

static_assert(std::tuple_size_v<WordCodes::Code> == kCodeParts);

}  // namespace

void NearWords::start(const Index& index, std::string_view subgoal) {
  index_ = nullptr;
  const Table* const table = index.table();
  // The table has English words, and only the letters of other scripts.
  if (table == nullptr || 2 * std::ranges::count_if(subgoal, is_ascii) < std::ssize(subgoal))
    return;
  const WordCodes& words = table->word_codes();
  const KeyWords key_words = words.key_words(table->pieces_of(subgoal), kAskedWords);
  if (key_words.count == 0) return;
  index_ = &index;
  // In one order on every machine, since a sum depends on it.
  std::array<uint16_t, kAskedWords> pieces{};
  std::ranges::partial_sort_copy(key_words.held(), pieces);
  float total = 0;
  for (size_t i = 0; i < kAskedWords; ++i) {
    for (size_t part = 0; part < kCodeParts; ++part)
      asked_[part][i] = words.codes()[pieces[i]][part];
    shares_[i] = i < key_words.count ? words.weight(pieces[i]) : 0;
    total += shares_[i];
  }
  for (float& share : shares_) share /= total * (kBitsOfUnrelated - kBitsOfSynonyms);
}

void NearWords::prefetch(Row row) const {
  const auto codes = index_->table()->word_codes().codes();
  for (const uint16_t piece : index_->key_words(row).held()) __builtin_prefetch(&codes[piece]);
}

float NearWords::value(Row row) const {
  const KeyWords& held = index_->key_words(row);
  const auto* const codes =
      reinterpret_cast<const uint32_t*>(index_->table()->word_codes().codes().data());
  uint32_t fewest[kAskedWords];
  kernels().nearest(asked_, codes, held.pieces.data(), held.count, fewest);
  float sum = 0;
  for (size_t i = 0; i < kAskedWords; ++i) {
    const uint32_t bits = std::min(std::max(fewest[i], kBitsOfSynonyms), kBitsOfUnrelated);
    sum += shares_[i] * static_cast<float>(kBitsOfUnrelated - bits);
  }
  return sum;
}

}  // namespace rankledger
