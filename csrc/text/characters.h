// Sorts the characters of UTF-8 text by the part that they play in a term.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rankledger {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_lower(c) || is_upper(c); }
constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }
constexpr char to_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr bool is_any_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

enum class Script : uint8_t {
  kNone,       // spaces, punctuation, symbols
  kSpaced,     // letters and digits of scripts that put spaces between words
  kSyllabic,   // kana, Hangul, Thai and the like: one character means little
  kIdeograph,  // Han: one character can be a word
};

struct Character {
  Script script;
  uint8_t size;
};

// The character that starts at `position`. Past the end of the text there is kNone.
inline Character character_at(std::string_view text, size_t position) {
  if (position >= text.size()) return {Script::kNone, 1};
  if (is_ascii(text[position])) {
    return {is_alphanumeric(text[position]) ? Script::kSpaced : Script::kNone, 1};
  }
  const unsigned lead = static_cast<unsigned char>(text[position]);
  const auto size = static_cast<uint8_t>(2 + int{lead >= 0xE0} + int{lead >= 0xF0});
  if (lead < 0xC0 || position + size > text.size()) return {Script::kNone, 1};
  char32_t code = lead & (0x7FU >> size);
  for (size_t i = 1; i < size; ++i) {
    code = code << 6U | (static_cast<unsigned char>(text[position + i]) & 0x3FU);
  }

  struct Block {
    char32_t end;
    Script script;
  };
  using enum Script;
  static constexpr auto kBlocks = std::to_array<Block>({
      {0x00C0, kNone},       {0x00D7, kSpaced},    {0x00D8, kNone},     {0x0E00, kSpaced},
      {0x0F00, kSyllabic},   {0x1000, kSpaced},    {0x10A0, kSyllabic}, {0x1780, kSpaced},
      {0x1800, kSyllabic},   {0x2000, kSpaced},    {0x2C00, kNone},     {0x2E00, kSpaced},
      {0x3005, kNone},       {0x3008, kIdeograph}, {0x3040, kNone},     {0x30FB, kSyllabic},
      {0x30FC, kNone},       {0x3200, kSyllabic},  {0x3400, kNone},     {0xA000, kIdeograph},
      {0xAC00, kSpaced},     {0xD800, kSyllabic},  {0xF900, kNone},     {0xFB00, kIdeograph},
      {0xFE00, kSpaced},     {0xFF10, kNone},      {0xFF1A, kSpaced},   {0xFF21, kNone},
      {0xFF3B, kSpaced},     {0xFF41, kNone},      {0xFF5B, kSpaced},   {0xFF66, kNone},
      {0xFFE0, kSyllabic},   {0x10000, kNone},     {0x1F000, kSpaced},  {0x20000, kNone},
      {0x40000, kIdeograph},
  });
  const auto block = std::ranges::upper_bound(kBlocks, code, {}, &Block::end);
  return {block == kBlocks.end() ? kNone : block->script, size};
}

}  // namespace rankledger
