#include "text/looking_back.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "text/characters.h"

namespace rankledger {
namespace {

constexpr size_t kLongestSentence = 600;  // in bytes to either side of the mention
constexpr size_t kWordsOfSearch = 6;      // "the error at step 12" needs no verb
constexpr size_t kWordsOfOwner = 5;       // "of the lemon cake recipe"
constexpr size_t kWordsOfOpening = 3;     // "could you show"
constexpr size_t kWordsNearby = 8;        // Those further off are about something else.
constexpr size_t kShortestPastForm = 5;   // "bed" and "shed" are none

// Each list has a space on either side of each word.
constexpr std::string_view kAsking = " what which why when where who how did was were ";
constexpr std::string_view kFetching =
    " show recall remind remember compare explain summarise summarize describe quote look see "
    "check find fetch get list review revisit trace consider considering undo revert redo rerun "
    "back tell infer identify given based ";
constexpr std::string_view kPlacing =
    " at in from between during of on before after until by since ";
constexpr std::string_view kPast =
    " did was were had ran saw found got wrote said made took went gave told chose came ";
constexpr std::string_view kActors = " agent you we ";
constexpr std::string_view kLookingAhead = " i should shall next now can do ";
constexpr std::string_view kResults =
    " output result results error errors command observation action ";
constexpr std::string_view kRuns =
    " run trajectory trace conversation session chat history episode ";
constexpr std::string_view kProcedures =
    " recipe tutorial guide instructions manual readme dockerfile wizard checklist plan runbook ";
// These have steps too, but an agent also runs them as one of its own.
constexpr std::string_view kJobs = " build pipeline workflow job ci training setup install log ";

using Words = std::span<const std::string>;

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!is_alphanumeric(text[i])) continue;
    if (i == 0 || !is_alphanumeric(text[i - 1])) words.emplace_back();
    words.back() += to_lower(text[i]);
  }
  return words;
}

Words first_of(Words words, size_t count) { return words.first(std::min(count, words.size())); }
Words last_of(Words words, size_t count = 1) { return words.last(std::min(count, words.size())); }

bool has(Words words, std::string_view list) {
  return std::ranges::any_of(words, [&](const std::string& word) {
    return list.find(' ' + word + ' ') != std::string_view::npos;
  });
}

bool is_in_the_past(Words words) {
  return has(words, kPast) || std::ranges::any_of(words, [](const std::string& word) {
           return word.size() >= kShortestPastForm && word.ends_with("ed") &&
                  !word.ends_with("eed");
         });
}

bool ends_sentence(std::string_view text, size_t i) {
  const bool is_stop = text[i] == '.' || text[i] == '?' || text[i] == '!';
  return text[i] == '\n' || (is_stop && (i + 1 == text.size() || text[i + 1] == ' '));
}

// "Step 3: whisk", "[step 3] done", "Step 3/12", "step 3 of 5"
bool is_label(Words before, std::string_view rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
  const auto number_follows = [&](std::string_view mark) {
    return rest.starts_with(mark) && rest.size() > mark.size() && is_digit(rest[mark.size()]);
  };
  return number_follows("/") || number_follows("of ") || rest.starts_with(']') ||
         (before.empty() && (rest.starts_with(':') || rest.starts_with(')')));
}

// "step 3 of the migration", "step 3 in the build log", "training step 500"
bool belongs_elsewhere(Words before, Words after) {
  const Words owner = first_of(after, kWordsOfOwner);
  if (has(first_of(after, 1), " of ")) return !has(owner, kRuns);
  if (has(last_of(before), kJobs) || (has(first_of(after, 1), " in from ") && has(owner, kJobs)))
    return true;
  return (has(before, kProcedures) || has(first_of(after, kWordsNearby), kProcedures)) &&
         !has(last_of(before), " at ") && !has(before, " agent ") && !has(after, " agent ");
}

// "Show step 3", also after a heading: "Question: show step 3".
bool opens_with_fetching(std::string_view before) {
  const auto opens = [](std::string_view clause) {
    return has(first_of(words_of(clause), kWordsOfOpening), kFetching);
  };
  return opens(before) || opens(before.substr(before.rfind(':') + 1));
}

// "Going by steps 3 and 4, explain what failed."
bool goes_on_with_fetching(std::string_view after) {
  const size_t comma = after.rfind(',');
  return comma != std::string_view::npos &&
         has(first_of(words_of(after.substr(comma)), 1), kFetching);
}

// "How long do I bake it in step 3?" is about what is yet to be done.
bool looks_ahead(Words before, Words after) {
  return has(first_of(before, kWordsOfOpening), kLookingAhead) ||
         has(last_of(before, kWordsNearby), kLookingAhead) ||
         has(first_of(after, kWordsNearby), kLookingAhead);
}

}  // namespace

bool looks_back_at(std::string_view text, size_t begin, size_t end) {
  if (std::ranges::count(text.substr(0, begin), '`') % 2 == 1) return false;  // in code
  size_t first = begin;
  while (first > 0 && begin - first < kLongestSentence && !ends_sentence(text, first - 1)) --first;
  size_t last = end;
  while (last < text.size() && last - end < kLongestSentence && !ends_sentence(text, last)) ++last;
  const std::vector<std::string> before = words_of(text.substr(first, begin - first));
  const std::vector<std::string> after = words_of(text.substr(end, last - end));
  if (is_label(before, text.substr(end)) || belongs_elsewhere(before, after)) return false;

  const auto says = [&](std::string_view list) { return has(before, list) || has(after, list); };
  const bool is_past = is_in_the_past(before) || is_in_the_past(after);
  const bool is_placed = has(last_of(before), kPlacing);
  const bool is_question = text.substr(last).starts_with('?') || has(first_of(before, 1), kAsking);
  const bool is_whole =
      first == 0 && text.find_first_not_of(" .?!\r\n", last) == std::string_view::npos;
  const bool is_fetch = opens_with_fetching(text.substr(first, begin - first));
  const bool has_happened = is_past || has(last_of(before), " the ");  // "the step 19 query"
  if (is_question)
    return has_happened || is_fetch || says(" agent ") || !looks_ahead(before, after);
  if (is_fetch && (is_whole || is_past)) return true;
  if (is_past && goes_on_with_fetching(text.substr(end, last - end))) return true;
  if (is_placed && is_past && says(kActors)) return true;  // "Use the port you found at step 12."
  // "At step 12 the test failed. Why?"
  const bool question_follows =
      text.substr(last, text.find('\n', last) - last).find('?') != std::string_view::npos;
  const bool tells_of_it = is_past ? is_placed || before.empty()
                                   : has(last_of(before), " at ") && !looks_ahead(before, after);
  if (question_follows && (is_fetch || tells_of_it || says(" agent "))) return true;
  if (!is_whole || before.size() + after.size() > kWordsOfSearch) return false;
  return (before.empty() && (after.empty() || has(after, kResults))) ||
         (is_placed && !looks_ahead(before, after) &&
          (has(last_of(before), " at ") || has(before, kResults)));
}

}  // namespace rankledger
