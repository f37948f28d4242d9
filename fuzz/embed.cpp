// libFuzzer target: any bytes as a packed table, and as a text for a sound one.
#include <cmath>
#include <cstring>

#include "embed/table.h"
#include "error.h"
#include "packed_table.h"
#include "require.h"

using namespace rankledger;

namespace {

void check_text(const Table& table, std::string_view text) {
  std::vector<float> vector(table.dim());
  table.embed(text, vector);
  for (const float value : vector) REQUIRE(std::isfinite(value));
  // What the last call left behind must not matter.
  std::vector<float> again(table.dim(), 1);
  table.embed(text, again);
  REQUIRE(again == vector);
}

void check_table(std::string_view packed, std::string_view text) {
  try {
    check_text(Table::unpack(packed), text);
  } catch (const Error& error) {
    REQUIRE(error.fault() == Fault::kEmbedder);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::string kPacked = packed_table("a\nab\n##b\n##e\ne\n日\n", "twelve bytes");
  static const Table kTable = Table::unpack(kPacked);
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  check_text(kTable, input);
  REQUIRE(kTable.pieces_of(input).size() <= size);
  check_table(input, input);

  // Random bytes seldom get past the sizes, so each pair of them also changes a sound table.
  std::string changed = kPacked;
  for (size_t i = 0; i + 1 < std::min<size_t>(size, 8); i += 2) {
    changed[data[i] % changed.size()] = input[i + 1];
    check_table(changed, input);
  }
  return 0;
}
