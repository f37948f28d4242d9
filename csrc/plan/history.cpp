#include "plan/history.h"

#include <algorithm>
#include <charconv>

#include "hash.h"
#include "text/characters.h"

namespace rankledger::plan {
namespace {

// A chunk ends at a blank line once it has the least, and anywhere once it has the most.
constexpr float kLeastChunkTokens = 45;
constexpr float kMostChunkTokens = 90;
constexpr size_t kShortestName = 5;
constexpr std::ptrdiff_t kLeastFolders = 3;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Where the word that starts here ends. Scripts without spaces have a word in each character.
size_t word_end(std::string_view text, size_t at) {
  const Character first = character_at(text, at);
  if (first.script == Script::kIdeograph || first.script == Script::kSyllabic) {
    return at + first.size;
  }
  while (at < text.size()) {
    const Character next = character_at(text, at);
    if (next.script != Script::kSpaced && text[at] != '_') break;
    at += next.size;
  }
  return at;
}

std::vector<std::string> parts_of(std::string_view word) {
  std::vector<std::string> parts;
  char before = '_';
  for (const char c : word) {
    const bool starts =
        before == '_' || (is_upper(c) && is_lower(before)) || is_digit(c) != is_digit(before);
    const bool divides = c == '_' || c == '.' || c == '-';
    if (!divides && starts) parts.emplace_back();
    if (!divides) parts.back() += to_lower(c);
    before = divides ? '_' : c;
  }
  return parts;
}

uint8_t setting_of(std::string_view line, size_t begin, size_t end) {
  const char before = begin > 0 ? line[begin - 1] : ' ';
  const char after = end < line.size() ? line[end] : ' ';
  return static_cast<uint8_t>((after == '(' ? kCalled : 0) | (before == '.' ? kMember : 0) |
                              (before == '/' || after == '/' ? kInPath : 0) |
                              (line[0] > ' ' ? kAtMargin : 0));
}

Chunk chunk_of(const Page& page, Range lines) {
  Chunk chunk{lines, {page.line_words[lines.begin].begin, page.line_words[lines.end - 1].end}};
  const auto phrase_around = [&](uint32_t word) {
    const auto count = static_cast<uint32_t>(page.phrases.size());
    return std::min(word - std::min(word, kPhraseWords / 2), count);
  };
  chunk.phrases = {phrase_around(chunk.words.begin), phrase_around(chunk.words.end)};
  chunk.names = {page.line_names[lines.begin].begin, page.line_names[lines.end - 1].end};
  float bytes = 1;
  for (uint32_t line = lines.begin; line < lines.end; ++line) {
    const std::string_view text = page.line_text(line);
    chunk.tokens += page.lines[line].tokens;
    chunk.indent += std::min(text.find_first_not_of(" \t"), text.size());
    chunk.marks += std::ranges::count_if(
        text, [](char c) { return is_ascii(c) && c > ' ' && !is_alphanumeric(c); });
    bytes += text.size();
  }
  chunk.indent /= lines.size();
  chunk.marks /= bytes;
  return chunk;
}

void group_chunks(Page& page) {
  const auto count = static_cast<uint32_t>(page.lines.size());
  uint32_t begin = 0;
  float tokens = 0;
  for (uint32_t end = 1; end <= count; ++end) {
    const Line& last = page.lines[end - 1];
    tokens += last.tokens;
    const bool at_pause = last.begin == last.end && tokens >= kLeastChunkTokens;
    const bool at_file = end + 1 < count && page.lines[end + 1].file_line == end;
    if (end < count && !at_pause && !at_file && tokens < kMostChunkTokens) continue;
    page.chunks.push_back(chunk_of(page, {begin, end}));
    page.tokens += tokens;
    begin = end;
    tokens = 0;
  }
}

}  // namespace

History::History(std::string opening) { opening_ = parse({Voice::kUser, 0, std::move(opening)}); }

void History::add(Source source) { pages_.push_back(parse(std::move(source))); }

Page History::parse(Source source) {
  Page page{std::move(source)};
  page.lines = split_lines(page.text);
  for (uint32_t line = 0; line < page.lines.size(); ++line) {
    const auto begin = static_cast<uint32_t>(page.words.size());
    const auto first_name = static_cast<uint32_t>(page.names.size());
    read_words(page, page.line_text(line));
    read_paths(page, page.line_text(line));
    page.line_names.push_back({first_name, static_cast<uint32_t>(page.names.size())});
    page.line_words.push_back({begin, static_cast<uint32_t>(page.words.size())});
  }
  std::ranges::sort(page.numbers);
  read_phrases(page);
  group_chunks(page);
  read_files(page);
  return page;
}

void History::truncate(size_t pages) { pages_.resize(std::min(pages, pages_.size())); }

uint32_t History::word_id(std::string_view word) {
  const uint32_t id = words_.of(hash_bytes(word));
  if (id == spellings_.size()) {
    Spelling spelling{std::string(word)};
    for (const std::string& part : parts_of(file_name(word))) {
      spelling.parts.push_back(parts_.of(hash_bytes(part)));
    }
    spelling.folders = static_cast<uint32_t>(std::ranges::count(word, '/'));
    spelling.is_name =
        spelling.folders > 0 || (spelling.parts.size() > 1 && word.size() >= kShortestName);
    spellings_.push_back(std::move(spelling));
  }
  return id;
}

void History::read_words(Page& page, std::string_view line) {
  for (size_t at = 0; at < line.size();) {
    // Code inside a JSON string has escapes where its line breaks were.
    if (line[at] == '\\' && at + 1 < line.size() && is_lower(line[at + 1])) {
      at += is_any_of(line[at + 1], "nrt") ? 2 : 1;
      continue;
    }
    const size_t end = word_end(line, at);
    if (end == at) {
      at += character_at(line, at).size;
      continue;
    }
    uint32_t number = 0;
    if (std::from_chars(line.data() + at, line.data() + end, number).ptr == line.data() + end) {
      page.numbers.push_back(number);
    } else {
      page.words.push_back(word_id(line.substr(at, end - at)));
      page.settings.push_back(setting_of(line, at, end));
      if (spellings_[page.words.back()].is_name) page.names.push_back(page.words.back());
    }
    at = end;
  }
}

void History::read_paths(Page& page, std::string_view line) {
  const auto belongs = [](char c) {
    return is_alphanumeric(c) || c == '/' || c == '.' || c == '_' || c == '-';
  };
  for (size_t end = line.find('/'); end != std::string_view::npos; end = line.find('/', end)) {
    size_t begin = end;
    while (begin > 0 && belongs(line[begin - 1])) --begin;
    while (end < line.size() && belongs(line[end])) ++end;
    std::string_view path = line.substr(begin, end - begin);
    path = path.substr(0, path.find_last_not_of("./") + 1);
    if (std::ranges::count(path, '/') >= kLeastFolders) page.names.push_back(word_id(path));
  }
}

void History::read_phrases(Page& page) {
  constexpr size_t kPrefetchAhead = 16;
  if (page.words.size() < kPhraseWords) return;
  std::vector<uint64_t> hashes(page.words.size() - kPhraseWords + 1, 1);
  for (size_t word = 0; word < kPhraseWords; ++word) {
    for (size_t at = 0; at < hashes.size(); ++at) {
      hashes[at] = hash_step(hashes[at], page.words[at + word]);
    }
  }
  page.phrases.reserve(hashes.size());
  for (size_t at = 0; at < hashes.size(); ++at) {
    if (at + kPrefetchAhead < hashes.size()) phrases_.prefetch(hashes[at + kPrefetchAhead]);
    page.phrases.push_back(phrases_.of(hashes[at]));
  }
}

void History::read_files(Page& page) {
  for (const std::string_view file : page.files) {
    page.file_ids.push_back(files_.of(hash_bytes(file)));
    const size_t begin = std::min(file.find_first_not_of('.'), file.size());
    page.file_stems.push_back(word_id(file.substr(begin, word_end(file, begin) - begin)));
  }
  for (Chunk& chunk : page.chunks) {
    const uint32_t line = page.lines[chunk.lines.end - 1].file_line;
    if (line != kNone) chunk.file = files_.of(hash_bytes(file_name(page.line_text(line))));
  }
}

}  // namespace rankledger::plan
