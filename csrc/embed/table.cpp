#include "embed/table.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "embed/lines.h"
#include "hash.h"
#include "pages.h"
#include "wide.h"

namespace rankledger {
namespace {

constexpr std::string_view kTableMagic = "RKLTABL1";
// Far above any real row's, and low enough that no text's sum overflows.
constexpr float kLargestScale = 1e20F;
constexpr size_t kCacheLine = 64;

std::string_view take_part(std::string_view& packed) {
  uint32_t size = 0;
  require_sound_table(packed.size() >= sizeof size);
  std::memcpy(&size, packed.data(), sizeof size);
  packed.remove_prefix(sizeof size);
  require_sound_table(size != 0 && size <= packed.size());
  const std::string_view part = packed.substr(0, size);
  packed.remove_prefix(size);
  return part;
}

template <class Number>
std::vector<Number> take_numbers(std::string_view& packed) {
  const std::string_view part = take_part(packed);
  require_sound_table(part.size() % sizeof(Number) == 0);
  std::vector<Number> numbers;
  reserve_to_fill(numbers, part.size() / sizeof(Number));
  numbers.resize(part.size() / sizeof(Number));
  std::memcpy(numbers.data(), part.data(), part.size());
  return numbers;
}

RANKLEDGER_WIDE void add_rows(std::span<const Piece> pieces, const int8_t* rows,
                              const float* scales, size_t width, float* __restrict sum) {
  for (const Piece piece : pieces) {
    const int8_t* __restrict row = rows + piece * width;
    const float scale = scales[piece];
    for (size_t i = 0; i < width; ++i) sum[i] += scale * static_cast<float>(row[i]);
  }
}

}  // namespace

Table Table::unpack(std::string_view packed) {
  require_sound_table(packed.starts_with(kTableMagic));
  const auto fingerprint = static_cast<uint32_t>(hash_bytes(packed));
  packed.remove_prefix(kTableMagic.size());
  auto firsts = take_numbers<uint32_t>(packed);
  Alphabet alphabet(std::move(firsts), take_part(packed));
  Table table(std::move(alphabet), Vocabulary(take_part(packed)));
  table.scales_ = take_numbers<float>(packed);
  table.rows_ = take_numbers<int8_t>(packed);
  table.fingerprint_ = fingerprint;
  const auto is_sound = [](float scale) { return std::abs(scale) <= kLargestScale; };
  require_sound_table(packed.empty() && table.scales_.size() == table.vocabulary_.size() &&
                      table.rows_.size() % table.scales_.size() == 0 &&
                      std::ranges::all_of(table.scales_, is_sound));
  table.word_codes_ = WordCodes(table.rows_, table.scales_);
  return table;
}

std::span<const Piece> Table::pieces_of(std::string_view utf8) const {
  thread_local std::string words;
  thread_local std::vector<Piece> pieces;
  alphabet_.fold(utf8, words);
  pieces.clear();
  vocabulary_.cut(words, pieces);
  return pieces;
}

void Table::embed(std::span<const Piece> pieces, std::span<float> vector) const {
  const size_t width = vector.size();
  // The rows of rare pieces are in no cache. Asked for together, they arrive together.
  for (const Piece piece : pieces) {
    const int8_t* const row = &rows_[piece * width];
    for (size_t i = 0; i < width; i += kCacheLine) __builtin_prefetch(row + i);
    __builtin_prefetch(row + width - 1);  // A row need not start a line.
    __builtin_prefetch(&scales_[piece]);
  }
  std::ranges::fill(vector, 0.F);
  add_rows(pieces, rows_.data(), scales_.data(), width, vector.data());
}

}  // namespace rankledger
