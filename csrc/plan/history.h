// The latest texts of a run, parsed once into lines, chunks, words and phrases.
#pragma once

#include <span>
#include <string>

#include "plan/ids.h"
#include "plan/lines.h"

namespace rankledger::plan {

enum class Voice : uint8_t {
  kOutput,  // what a tool returned
  kUser,
  kCall,     // a call on one line
  kPayload,  // a call's long argument, or a reply that makes no call
  kProse,    // what the agent said beside a call
};

constexpr bool is_action(Voice voice) { return voice == Voice::kCall || voice == Voice::kPayload; }
constexpr bool is_agent(Voice voice) { return is_action(voice) || voice == Voice::kProse; }

// So many words in a row were copied, and did not meet by chance.
inline constexpr uint32_t kPhraseWords = 8;

struct Range {
  uint32_t begin = 0;
  uint32_t end = 0;
  [[nodiscard]] uint32_t size() const { return end - begin; }
};

// A few lines that an edit would copy together.
struct Chunk {
  Range lines;
  Range words;
  Range phrases;  // those whose middle word it holds
  Range names;
  uint32_t file = kNone;  // in which a search found it
  float tokens = 0;
  float indent = 0;  // mean, in characters
  float marks = 0;   // the share of its bytes that are punctuation
};

// How a word stands in its line.
enum Setting : uint8_t { kCalled = 1, kMember = 2, kInPath = 4, kAtMargin = 8 };

struct Source {
  Voice voice = Voice::kOutput;
  int32_t turn = 0;  // how many replies the agent had made
  std::string text;
  std::vector<std::string> files;  // those that its call names
  float heading_tokens = 0;
};

struct Page : Source {
  std::vector<Line> lines;
  std::vector<Range> line_words;
  std::vector<Range> line_names;
  std::vector<Chunk> chunks;
  std::vector<uint32_t> words;
  std::vector<uint8_t> settings;  // for each of `words`
  std::vector<uint32_t> names;
  std::vector<uint32_t> phrases;  // the one that starts at each word
  std::vector<uint32_t> file_ids;
  std::vector<uint32_t> file_stems;  // the word by which other texts would name each file
  std::vector<uint32_t> numbers;     // sorted; any of them may be a line's
  float tokens = 0;

  [[nodiscard]] std::string_view line_text(uint32_t line) const {
    return std::string_view(text).substr(lines[line].begin, lines[line].end - lines[line].begin);
  }
};

struct Spelling {
  std::string text;
  std::vector<uint32_t> parts;  // in lower case: `parse` and `url` of `parseURL`
  // A word of several parts, or a path, cannot be guessed: an agent that uses it has to see it.
  bool is_name = false;
  uint32_t folders = 0;  // of a path
};

// Ids depend on the order in which texts came, so no result may depend on an id's value.
class History {
 public:
  // The opening is the text that every prompt starts with: the instructions and the goal.
  explicit History(std::string opening = {});

  void add(Source source);
  void truncate(size_t pages);

  [[nodiscard]] const Page& opening() const { return opening_; }
  [[nodiscard]] std::span<const Page> pages() const { return pages_; }
  [[nodiscard]] std::span<const Spelling> spellings() const { return spellings_; }
  [[nodiscard]] size_t part_count() const { return parts_.size(); }
  [[nodiscard]] size_t phrase_count() const { return phrases_.size(); }
  [[nodiscard]] size_t file_count() const { return files_.size(); }

 private:
  Page parse(Source source);
  uint32_t word_id(std::string_view word);
  void read_words(Page& page, std::string_view line);
  void read_paths(Page& page, std::string_view line);
  void read_phrases(Page& page);
  void read_files(Page& page);

  Page opening_;
  std::vector<Page> pages_;
  std::vector<Spelling> spellings_;
  Ids words_, parts_, phrases_, files_;
};

}  // namespace rankledger::plan
