#include "embed/alphabet.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "embed/lines.h"
#include "text/spelling.h"

namespace rankledger {
namespace {

size_t ascii_length(std::string_view text) {
  for (size_t first = 0; first < text.size(); first += sizeof(Sixteen)) {
    const uint32_t wide = bits_between(sixteen_at(text, first), 0x80, 0xFF);
    if (wide != 0) return first + std::countr_zero(wide);
  }
  return text.size();
}

}  // namespace

Alphabet::Alphabet(std::vector<uint32_t> firsts, std::string_view spellings)
    : firsts_(std::move(firsts)) {
  for (const std::string_view line : lines_of(spellings)) spellings_.emplace_back(line);
  require_sound_table(firsts_.size() == spellings_.size() && firsts_.front() == 0 &&
                      std::ranges::is_sorted(firsts_));
  for (size_t code = 0; code < ascii_.size(); ++code) {
    std::string spelt;
    spell(code, std::string(1, static_cast<char>(code)), spelt);
    require_sound_table(spelt.size() <= ascii_[code].bytes.size());
    std::ranges::copy(spelt, ascii_[code].bytes.begin());
    ascii_[code].size = static_cast<uint8_t>(spelt.size());
  }
}

void Alphabet::spell(char32_t code, std::string_view character, std::string& words) const {
  const auto range = std::ranges::upper_bound(firsts_, code) - firsts_.begin() - 1;
  for (const char byte : spellings_[range]) {
    if (byte == kItself) {
      words += character;
    } else {
      words += byte;
    }
  }
}

void Alphabet::fold_ascii(std::string_view ascii, std::string& words) const {
  const size_t start = words.size();
  words.resize(start + ascii.size() * sizeof(Short));
  char* end = words.data() + start;
  for (const char character : ascii) {
    const Short& spelt = ascii_[static_cast<uint8_t>(character)];
    std::memcpy(end, &spelt, sizeof spelt);
    end += spelt.size;
  }
  words.resize(end - words.data());
}

void Alphabet::fold(std::string_view utf8, std::string& words) const {
  words.clear();
  while (!utf8.empty()) {
    const size_t ascii = ascii_length(utf8);
    fold_ascii(utf8.substr(0, ascii), words);
    utf8.remove_prefix(ascii);
    while (!utf8.empty() && !is_ascii(utf8.front())) {
      const auto lead = static_cast<uint8_t>(utf8.front());
      const std::string_view character = utf8.substr(0, std::min(4, std::countl_one(lead)));
      char32_t code = lead & (0x7FU >> character.size());
      for (const char byte : character.substr(1)) {
        code = code << 6U | (static_cast<uint8_t>(byte) & 0x3FU);
      }
      spell(code, character, words);
      utf8.remove_prefix(character.size());
    }
  }
}

}  // namespace rankledger
