#include "rank/style.h"

#include <algorithm>
#include <vector>

#include "text/characters.h"

namespace rankledger {
namespace {

constexpr size_t kLongestName = 32;       // in bytes before the colon of "Ana: hello"
constexpr size_t kOpeningTerms = 16;      // about a sentence, which says what the rest is about
constexpr size_t kLongestQuestion = 110;  // in bytes; a longer text also tells something
constexpr size_t kLongestNote = 200;      // in bytes of a message; a shorter one may state a fact
constexpr size_t kVerbReach = 32;         // in bytes of a command's arguments

bool contains(std::string_view text, char character) {
  return text.find(character) != std::string_view::npos;
}

bool ends_in_question(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
  return text.ends_with('?') || text.ends_with("？");
}

// The verb is the first word of a tool's name (edit_file), or early in its arguments. The rest of
// the name says nothing of this call: str_replace_editor also views files.
bool makes_change(std::string_view action) {
  const std::string_view command = action.substr(0, action.find('\n'));
  const std::string_view verb(command.begin(), std::ranges::find_if_not(command, is_letter));
  const std::string_view arguments =
      command.substr(std::min(command.find_first_of(" ("), command.size()), kVerbReach);
  std::vector<Term> unused;
  return append_terms(verb, unused).has_change || append_terms(arguments, unused).has_change;
}

Style plain_style(Form form, Tags tags) {
  Style style{};
  style.form = form;
  style.tags = tags;
  return style;
}

}  // namespace

Style entry_style(const Entry& entry, std::string_view passage, const Signs& signs,
                  bool is_action) {
  if (is_action) return plain_style(Form::kAction, makes_change(passage) ? kMakesChange : Tags{0});
  const bool is_message = entry.source == "user" || entry.source == "assistant";
  const bool is_turn = signs.self + signs.reader > 0 || contains(passage, '!') ||
                       (is_message && entry.text.size() > kLongestNote);
  if (entry.kind != Kind::kObservation) return plain_style(Form::kNote, 0);
  const bool only_asks = entry.text.size() <= kLongestQuestion && ends_in_question(passage);
  return plain_style(is_turn ? Form::kTurn : Form::kNote, only_asks ? kOnlyAsks : Tags{0});
}

Style passage_style(Style of_entry, std::string_view passage, const Signs& signs) {
  const bool asks = ends_in_question(passage);
  const bool fails =
      of_entry.form == Form::kAction ? signs.reports_failure : signs.names_failure && !asks;
  const int tags = (signs.has_time ? kHasTime : 0) | (signs.has_value ? kHasValue : 0) |
                   (signs.instructs ? kInstructs : 0) | (fails ? kFails : 0) |
                   (signs.has_habit ? kHasHabit : 0) | (signs.reader > signs.self ? kAdvises : 0);
  Style style = plain_style(of_entry.form, static_cast<Tags>(of_entry.tags | tags));
  style.has_aside = signs.has_aside;
  return style;
}

size_t opening_size(std::string_view passage, Form form) {
  if (form != Form::kAction) return kOpeningTerms;
  std::vector<Term> command;
  append_terms(passage.substr(0, passage.find('\n')), command);
  return command.size();
}

Term speaker_term(const Entry& entry) {
  std::string_view name = entry.source ? *entry.source : std::string_view();
  if (name.empty()) {
    const size_t colon = std::string_view(entry.text).substr(0, kLongestName).find(':');
    if (colon == std::string_view::npos) return 0;
    name = std::string_view(entry.text).substr(0, colon);
    if (std::ranges::count(name, ' ') > 1) return 0;  // "Change of plan:"
  }
  std::vector<Term> terms;
  append_terms(name, terms);
  return terms.empty() ? 0 : as_speaker(terms.back());
}

}  // namespace rankledger
