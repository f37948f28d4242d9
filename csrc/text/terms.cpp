#include "text/terms.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <string>

#include "text/characters.h"
#include "text/words.h"

namespace rankledger {
namespace {

// How loosely a character joins two words into an identifier: 0 in a name, 1 in a qualified name,
// 2 in a path.
constexpr size_t kJoinLevels = 3;
constexpr size_t join_level(char c) {
  switch (c) {
    case '_':
    case '-':
      return 0;
    case '.':
    case ':':
      return 1;
    case '/':
      return 2;
    default:
      return kJoinLevels;
  }
}

// In bytes between the ends of a range, which may be two named arguments.
constexpr size_t kWidestRange = 16;
// A serial number or a hash changes between digits and letters more often than a name does.
constexpr size_t kMostDigitEdges = 2;

class Scanner {
 public:
  Scanner(std::string_view text, std::vector<Term>& out)
      : text_(text), out_(out), first_line_end_(text.find('\n')) {}

  Signs scan() {
    while (position_ < text_.size()) {
      const Character next = character_at(text_, position_);
      if (next.script == Script::kSpaced) {
        const size_t begin = position_;
        scan_identifier();
        if (is_digit(text_[begin]) && begin < first_line_end_) add_range_ending_in(since(begin));
      } else if (next.script != Script::kNone) {
        scan_unspaced();
      } else {
        // JSON arguments are full of "\n", whose letter does not start the next word.
        const bool is_escape = at(position_) == '\\' && at(position_ + 1) == 'n';
        position_ += is_escape ? 2 : next.size;
        position_ += marks_ahead();
      }
    }
    return signs_;
  }

 private:
  // A space outside the text, on either side.
  [[nodiscard]] char at(size_t position) const {
    return position < text_.size() ? text_[position] : ' ';
  }
  [[nodiscard]] std::string_view since(size_t begin) const {
    return text_.substr(begin, position_ - begin);
  }

  // How many of the next bytes are surely spaces or punctuation.
  [[nodiscard]] size_t marks_ahead() const {
    const Sixteen bytes = sixteen_at(text_, position_);
    const uint32_t others = bits_between(bytes, '0', '9') | bits_between(bytes | 0x20, 'a', 'z') |
                            bits_of_lanes((bytes >= 0x80) | (bytes == '\\'));
    return std::countr_zero(others | 1U << sizeof bytes);
  }

  // Words with joining characters between them. A plain word is an identifier of one.
  void scan_identifier() {
    std::array<size_t, kJoinLevels> begins = {position_, position_, position_};
    std::array<bool, kJoinLevels> joined{};
    while (true) {
      scan_word();
      if (join_level(at(position_)) == kJoinLevels && joined == decltype(joined){}) return;
      size_t next = position_;
      size_t level = 0;
      for (; next < position_ + 2 && join_level(at(next)) < kJoinLevels; ++next) {
        level = std::max(level, join_level(at(next)));
      }
      if (next == position_ || character_at(text_, next).script != Script::kSpaced) {
        level = kJoinLevels;
      }
      for (size_t ended = 0; ended < level; ++ended) {
        if (joined[ended]) add_identifier(literal_term(since(begins[ended])));
        joined[ended] = false;
        begins[ended] = next;
      }
      if (level == kJoinLevels) return;
      joined[level] = true;
      position_ = next;
    }
  }

  void scan_word() {
    const size_t begin = position_;
    const WrittenWord spelling = spelling_at(text_, begin);
    position_ += spelling.text.size();
    if (is_clitic(begin)) return;
    const size_t first_part = out_.size();
    if (!spelling.is_plain) add_parts(spelling.text);
    const Word word = look_up_word(spelling.text, spelling.hash);
    const bool named = is_name(begin);
    if (out_.size() > first_part) {
      add_identifier(word.term);
    } else if (!word.is_stop_word || named) {
      out_.push_back(word.term);
    }
    signs_.has_value |= named || is_digit(at(begin));
    if (word.word_class != WordClass::kOther) note(word.word_class, begin);
  }

  // Each number alone is in any listing with line numbers.
  void add_range_ending_in(std::string_view word) {
    if (!std::ranges::all_of(word, is_alphanumeric)) return;  // a date or a version
    const std::string_view number(word.begin(), std::ranges::find_if_not(word, is_digit));
    if (!number_.empty() && word.begin() - number_.end() <= std::ptrdiff_t{kWidestRange})
      add_identifier(literal_term(std::string(number_).append(" ").append(number)));
    number_ = number;
  }

  void add_identifier(Term whole) {
    out_.push_back(whole);
    signs_.identifiers |= bit_of_last_term();
  }

  [[nodiscard]] uint64_t bit_of_last_term() const {
    const size_t place = out_.size() - 1;
    return place < std::numeric_limits<uint64_t>::digits ? uint64_t{1} << place : 0;
  }

  void note(WordClass word_class, size_t begin) {
    using enum WordClass;
    signs_.self += word_class == kSelf && since(begin) != "i" ? 1 : 0;  // "i" counts loops
    signs_.reader += word_class == kReader ? 1 : 0;
    signs_.has_value |= word_class == kNumber;
    signs_.has_time |= word_class == kTime || word_class == kUnit;
    signs_.has_change |= word_class == kChanging;
    note_asking(word_class, begin);
    signs_.has_habit |= word_class == kHabitual;
    signs_.instructs |= since(begin) == "Always" || since(begin) == "Never";
    signs_.has_aside |= word_class == kAside || (word_class == kIdiom && ends_aside());
    if (word_class == kTelling) signs_.tellings |= bit_of_last_term();
    signs_.recalls_reader |= word_class == kReader && is_subject_of_past(begin);
    if (word_class == kFailing || word_class == kFault) {
      signs_.failures |= bit_of_last_term();
      note_failure(word_class, begin);
    }
  }

  void note_asking(WordClass word_class, size_t begin) {
    using enum WordClass;
    // In mid-sentence, "when" and "where" join clauses.
    const bool opens = begin == 0 || is_upper(at(begin));
    signs_.asks_time |= (word_class == kWhen && opens) ||
                        ((word_class == kUnit || word_class == kMeasure) && begin == after_asking_);
    signs_.asks_name |= opens && (word_class == kWho || since(begin).ends_with("hich"));
    if (word_class != kAsking) return;
    after_asking_ = position_ + 1;
    for (const std::string_view amount : {" many", " much", " long", " old"}) {
      signs_.asks_number |=
          since(begin).ends_with("ow") && text_.substr(position_).starts_with(amount);
    }
  }

  void note_failure(WordClass word_class, size_t begin) {
    const std::string_view before = text_.substr(0, begin);
    const std::string_view after = text_.substr(position_);
    const bool is_counted = at(begin - 1) == ' ' && is_digit(at(begin - 2));
    const bool is_none = (is_counted && at(begin - 2) == '0' && !is_digit(at(begin - 3))) ||
                         before.ends_with(" no ") || before.ends_with("No ") ||
                         before.ends_with("without ") || after.starts_with(": 0") ||
                         after.starts_with("=0");
    if (is_none || at(begin - 1) == '_' || at(position_) == '_') return;
    signs_.names_failure = true;
    signs_.reports_failure |=
        word_class == WordClass::kFailing || is_counted || after.starts_with(": ");
  }

  // Not "by the way it looks".
  [[nodiscard]] bool ends_aside() const {
    const std::string_view said = text_.substr(0, position_);
    const bool is_set_off = at(position_) != ' ' || position_ == text_.size();
    return said.ends_with("By the way") || said.ends_with("For the record") ||
           (is_set_off && (said.ends_with("by the way") || said.ends_with("for the record")));
  }

  [[nodiscard]] bool is_subject_of_past(size_t begin) const {
    const std::string_view rest = text_.substr(std::min(position_ + 1, text_.size()));
    const std::string_view verb(rest.begin(), std::ranges::find_if_not(rest, is_lower));
    return text_.substr(0, begin).ends_with("did ") || text_.substr(0, begin).ends_with("Did ") ||
           verb == "said" || verb == "told" || verb == "gave" || verb == "wrote" ||
           (verb.ends_with("ed") && !verb.ends_with("eed"));
  }

  // The end of "it's", "we'll" or "don’t".
  [[nodiscard]] bool is_clitic(size_t begin) const {
    const char last = at(begin - 1);
    if ((last != '\'' && is_ascii(last)) || position_ - begin > 2) return false;
    const std::string_view before = text_.substr(0, begin);
    return (before.ends_with('\'') && is_alphanumeric(at(begin - 2)) && is_lower(at(begin))) ||
           before.ends_with("’");
  }

  // A capital in mid-sentence makes a name of a stop word: "Service A", "ask Will", "the US".
  [[nodiscard]] bool is_name(size_t begin) const {
    return is_upper(at(begin)) && at(begin - 1) == ' ' && is_lower(at(begin - 2)) &&
           since(begin) != "I";
  }

  // The parts of parseHTTPConfig, sqlite3 or 250ms. A hash or a serial number has none.
  void add_parts(std::string_view word) {
    size_t digit_edges = 0;
    for (size_t i = 1; i < word.size(); ++i) {
      digit_edges += is_digit(word[i]) == is_digit(word[i - 1]) ? 0 : 1;
    }
    if (digit_edges > kMostDigitEdges) return;

    size_t begin = 0;
    for (size_t i = 1; i <= word.size(); ++i) {
      if (i == word.size() ? begin == 0 : !starts_part(word, i)) continue;
      const std::string_view part = word.substr(begin, i - begin);
      begin = i;
      if (part.size() == 1 && !is_digit(part[0])) continue;
      const Word found = look_up_word(part);
      if (!found.is_stop_word) out_.push_back(found.term);
      signs_.has_change |= found.word_class == WordClass::kChanging;
      if (i == word.size() && found.word_class == WordClass::kFault)
        note_failure(WordClass::kFault, position_ - part.size());
    }
  }

  static bool starts_part(std::string_view word, size_t i) {
    if (is_digit(word[i]) != is_digit(word[i - 1])) return true;
    if (!is_upper(word[i])) return false;
    // The capital that ends an acronym starts a word, unless only a plural's "s" follows: URLs.
    return is_lower(word[i - 1]) ||
           (is_upper(word[i - 1]) && i + 2 < word.size() && is_lower(word[i + 1]));
  }

  // Without spaces there is no telling where a word ends, so overlapping pairs stand for words.
  void scan_unspaced() {
    const size_t begin = position_;
    size_t previous = begin;
    Character next = character_at(text_, position_);
    while (next.script == Script::kSyllabic || next.script == Script::kIdeograph) {
      const size_t current = position_;
      position_ += next.size;
      // A Korean word may be one syllable, with a particle joined to its end.
      if (next.script == Script::kIdeograph || current == begin)
        out_.push_back(literal_term(since(current)));
      if (current > begin) out_.push_back(literal_term(since(previous)));
      previous = current;
      next = character_at(text_, position_);
    }
  }

  std::string_view text_;
  std::vector<Term>& out_;
  size_t first_line_end_;
  size_t position_ = 0;
  std::string_view number_;  // the last one on the first line
  size_t after_asking_ = std::string_view::npos;
  Signs signs_;
};

}  // namespace

Signs append_terms(std::string_view utf8, std::vector<Term>& out) {
  return Scanner(utf8, out).scan();
}

}  // namespace rankledger
