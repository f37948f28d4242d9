#include "plan/lines.h"

#include <algorithm>
#include <array>
#include <utility>

#include "text/characters.h"

namespace rankledger::plan {
namespace {

// Minified JSON and paragraphs are kept in pieces, or one name would cost a thousand tokens.
constexpr size_t kLongestLine = 200;
constexpr size_t kShortestPiece = 100;
// Only so much of each end of a text is read, which bounds the time that one message takes.
constexpr size_t kMostBytesAtEachEnd = size_t{128} << 10;
constexpr size_t kMostDigits = 7;

// What a tool put before a line of a file.
struct Gutter {
  std::string_view file;
  uint32_t number = 0;
  size_t size = 0;
};

struct RawLine {
  std::string_view text;
  Gutter gutter;
};

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

Gutter number_at(std::string_view line, size_t begin) {
  size_t end = begin;
  uint32_t number = 0;
  for (; end < line.size() && end - begin < kMostDigits && is_digit(line[end]); ++end) {
    number = number * 10 + static_cast<uint32_t>(line[end] - '0');
  }
  if (number == 0) return {};
  const std::string_view rest = line.substr(end);
  for (const std::string_view mark : {"\t", "→", " | ", "| ", " |", "|"}) {
    if (rest.starts_with(mark)) return {{}, number, end + mark.size()};
  }
  // A digit after the mark makes it a time or a date.
  const bool is_marked = rest.starts_with(':') || rest.starts_with('-');
  if (is_marked && (rest.size() == 1 || !is_digit(rest[1]))) return {{}, number, end + 1};
  return {};
}

Gutter gutter_of(std::string_view line) {
  const size_t indent = std::min(line.find_first_not_of(' '), line.size());
  if (const Gutter gutter = number_at(line, indent); gutter.number != 0) return gutter;
  bool has_dot = false;
  for (size_t at = 0; at < std::min(line.size(), kLongestLine) && line[at] > ' '; ++at) {
    has_dot |= line[at] == '.';
    if (!has_dot || (line[at] != ':' && line[at] != '-')) continue;
    if (Gutter gutter = number_at(line, at + 1); gutter.number != 0) {
      gutter.file = line.substr(0, at);
      return gutter;
    }
  }
  return {};
}

void append_raw_lines(std::string_view text, std::vector<RawLine>& lines) {
  while (!text.empty()) {
    const size_t size = std::min(text.find('\n'), text.size());
    lines.push_back({text.substr(0, size), gutter_of(text.substr(0, size))});
    text.remove_prefix(std::min(size + 1, text.size()));
  }
}

size_t character_start(std::string_view text, size_t at) {
  while (at > 0 && is_continuation(text[at])) --at;
  return at;
}

std::vector<RawLine> raw_lines(std::string_view text) {
  std::vector<RawLine> lines;
  if (text.size() > 2 * kMostBytesAtEachEnd) {
    append_raw_lines(text.substr(0, character_start(text, kMostBytesAtEachEnd)), lines);
    text.remove_prefix(character_start(text, text.size() - kMostBytesAtEachEnd));
  }
  append_raw_lines(text, lines);
  return lines;
}

// One line that starts with a number proves nothing: its neighbour must count on from it.
bool is_numbered(const std::vector<RawLine>& lines, size_t at) {
  const auto ascend = [&](size_t first) {
    const Gutter& one = lines[first].gutter;
    const Gutter& next = lines[first + 1].gutter;
    return one.number != 0 && next.number != 0 &&
           (next.number > one.number || next.file != one.file);
  };
  return (at > 0 && ascend(at - 1)) || (at + 1 < lines.size() && ascend(at));
}

size_t first_piece_size(std::string_view line) {
  if (line.size() <= kLongestLine) return line.size();
  const std::string_view start = line.substr(0, kLongestLine);
  for (const std::string_view mark : {"\\n", ". ", ",", " "}) {
    const size_t at = start.rfind(mark);
    if (at != std::string_view::npos && at >= kShortestPiece) return at + mark.size();
  }
  return std::max(character_start(line, kLongestLine), kShortestPiece);
}

void count_characters(std::string_view text, std::vector<Line>& lines) {
  size_t byte = 0;
  uint32_t characters = 0;
  const auto advance = [&](size_t to) {
    for (; byte < to; ++byte) characters += is_continuation(text[byte]) ? 0 : 1;
    return characters;
  };
  for (Line& line : lines) {
    line.offset = advance(line.begin);
    line.end_offset = advance(line.end);
  }
}

enum Sort : uint8_t { kLower, kUpper, kDigit, kBlank, kBreak, kControl, kMark, kWide };

constexpr Sort sort_of(char c) {
  if (!is_ascii(c)) return kWide;
  if (is_letter(c)) return is_lower(c) ? kLower : kUpper;
  if (is_digit(c)) return kDigit;
  if (c == ' ' || c == '\t') return kBlank;
  if (c == '\n') return kBreak;
  return c < ' ' ? kControl : kMark;
}

constexpr float tokens_of(Sort sort, Sort before) {
  constexpr float kLaterLetter = 0.06F, kLaterCapital = 0.35F, kLaterMark = 0.45F, kWideByte = 0.6F;
  if (sort == kLower) return before <= kUpper ? kLaterLetter : 1;
  if (sort == kUpper) return before == kUpper ? kLaterCapital : 1;
  if (sort == kBlank) return before == kBlank ? kLaterLetter : 0;
  if (sort == kWide) return kWideByte;
  return sort >= kControl && before == kMark ? kLaterMark : 1;
}

// As tables, since no branch on a text's characters can be foreseen.
constexpr auto kSorts = [] {
  std::array<Sort, 256> sorts{};
  for (size_t c = 0; c < sorts.size(); ++c) sorts[c] = sort_of(static_cast<char>(c));
  return sorts;
}();
constexpr auto kTokensAfter = [] {
  std::array<std::array<float, kWide + 1>, kWide + 1> tokens{};
  for (uint8_t sort = 0; sort <= kWide; ++sort) {
    for (uint8_t before = 0; before <= kWide; ++before) {
      tokens[sort][before] = tokens_of(Sort{sort}, Sort{before});
    }
  }
  return tokens;
}();

}  // namespace

std::vector<Line> split_lines(std::string_view text) {
  std::vector<Line> lines;
  const auto add = [&](std::string_view part, Line line) {
    line.begin = static_cast<uint32_t>(part.data() - text.data());
    line.end = line.begin + static_cast<uint32_t>(part.size());
    line.tokens = typical_tokens(part) + (line.continues ? 0.0F : 1.0F);
    lines.push_back(line);
  };
  const std::vector<RawLine> raw = raw_lines(text);
  std::string_view file;
  uint32_t file_line = kNone;
  for (size_t at = 0; at < raw.size(); ++at) {
    const Gutter gutter = is_numbered(raw, at) ? raw[at].gutter : Gutter{};
    if (!gutter.file.empty() && gutter.file != file) {
      file = gutter.file;
      file_line = static_cast<uint32_t>(lines.size());
      add(file, {});
    }
    Line line{.number = gutter.number, .file_line = gutter.file.empty() ? kNone : file_line};
    std::string_view rest = raw[at].text.substr(gutter.size);
    do {
      const size_t size = first_piece_size(rest);
      add(rest.substr(0, size), line);
      rest.remove_prefix(size);
      line.continues = true;
    } while (!rest.empty());
  }
  count_characters(text, lines);
  return lines;
}

float typical_tokens(std::string_view text) {
  float tokens = 0;
  Sort before = kBreak;
  for (const char c : text) {
    const Sort sort = kSorts[static_cast<uint8_t>(c)];
    tokens += kTokensAfter[sort][std::exchange(before, sort)];
  }
  return tokens;
}

}  // namespace rankledger::plan
