// A small static table, in the bytes that `Table::unpack` takes.
#pragma once

#include <cstdint>
#include <span>
#include <string>

template <class Number>
std::string_view bytes_of(std::span<const Number> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

// Drops controls, parts words at spaces, spells U+80 to U+FF "e" and sets each Han character apart.
// It takes six pieces, each on a line, and their rows.
inline std::string packed_table(std::string_view pieces, std::string_view rows) {
  using namespace std::string_view_literals;
  static constexpr uint32_t kFirsts[] = {0, ' ', '!', 0x80, 0x100, 0x4E00, 0xA000};
  static constexpr float kScales[] = {1, 2, 3, 4, 5, 6};
  std::string packed = "RKLTABL1";
  for (const std::string_view part : {bytes_of<uint32_t>(kFirsts), "\n \n\1\ne\n\1\n \1 \n\1\n"sv,
                                      pieces, bytes_of<float>(kScales), rows}) {
    const auto size = static_cast<uint32_t>(part.size());
    packed.append(bytes_of<uint32_t>({&size, 1})).append(part);
  }
  return packed;
}
