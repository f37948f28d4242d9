#include "text/fingerprint.h"

#include <algorithm>
#include <cstddef>

#include "hash.h"
#include "text/tokens.h"
#include "text/words.h"

namespace rankledger {
namespace {

constexpr size_t kStatementWords = 40;
constexpr size_t kStatementSentences = 2;
constexpr size_t kShortWords = 80;
// Of the revisions that the lexicon was not fitted on, 9 in 10 have higher odds of a change.
constexpr float kOddsOfMarkedChange = -1.5F;
constexpr size_t kLabelReach = 3;  // in words from the start

// Tells `pytest -x` or `search({"q": 1})` from a sentence, a heading or the start of some data.
bool is_command(std::string_view line) {
  if (line.size() < 2 || is_any_of(line.front(), "#{[<`-=*|\"' \t") || !is_ascii(line.front())) {
    return false;
  }
  // One thought is no rerun of another.
  static constexpr auto kMusing =
      std::to_array<std::string_view>({"think", "thought", "reflect", "note", "plan"});
  if (std::ranges::find(kMusing, line) != kMusing.end()) return false;
  const bool is_heading = is_upper(line[0]) && is_lower(line[1]) &&
                          line.find_first_of(":(/_=`") == std::string_view::npos;
  const bool is_sentence = is_any_of(line.back(), "!?") ||
                           (line.back() == '.' && is_alphanumeric(line[line.size() - 2]));
  return !is_heading && !is_sentence && line.back() != ':';
}

// Whether `rest` starts with more of the command, as in code or SQL over several lines.
bool continues(std::string_view command, std::string_view rest) {
  static constexpr auto kClauses = std::to_array<std::string_view>(
      {"SELECT", "FROM", "WHERE", "WITH", "JOIN", "LEFT", "GROUP", "ORDER", "LIMIT", "--"});
  const size_t indent = std::min(rest.find_first_not_of(" \t"), rest.size() - 1);
  const bool is_code = indent > 0 && !is_digit(rest[indent]);  // A listing numbers its lines.
  return is_any_of(command.back(), "([{,\\") || is_code || is_any_of(rest.front(), ")]}") ||
         std::ranges::any_of(kClauses, [&](auto clause) { return rest.starts_with(clause); });
}

template <class Small>
Small nonzero(uint64_t hash) {
  return hash == 0 ? 0 : std::max<Small>(static_cast<Small>(hash >> 32U), 1);
}

// Whether a word with digits names a thing, as in "db2" and "node 3", rather than counts it.
bool names_a_thing(const Token& token, const Token& previous) {
  if (token.is_before_colon() || !is_digit(token.text[0])) return !token.is_before_colon();
  return !token.opens_clause && !previous.has_digit && !look_up_word(previous).is_stop_word;
}

}  // namespace

uint32_t action_of(const Entry& entry) {
  const std::string_view text = entry.text;
  size_t end = text.find('\n');
  if (entry.kind != Kind::kObservation || end == std::string_view::npos ||
      !is_command(text.substr(0, text.find_first_of("\r\n")))) {
    return 0;
  }
  for (; end < text.size() - 1; end = text.find('\n', end + 1)) {
    if (!continues(text.substr(0, end), text.substr(end + 1))) {
      return nonzero<uint32_t>(hash_bytes(text.substr(0, end)));
    }
  }
  return 0;
}

Fingerprint fingerprint_of(const Entry& entry, std::string_view passage,
                           std::span<const Term> terms, uint32_t action) {
  Fingerprint fingerprint{.action = action};
  StanceReader stances;
  uint64_t shape = 1;
  uint64_t numbers = 0;
  uint64_t names = 0;
  size_t counters = 0;  // ahead of the first word
  size_t words = 0;
  size_t sentences = 0;
  Token previous;
  for_each_token(passage, [&](const Token& token) {
    sentences += token.opens_sentence && !previous.is_before_colon() ? 1 : 0;
    if (!token.has_digit) {
      shape = hash_step(shape, token.hash);
      if (token.is_name()) names += hash_step(0, token.hash);
      ++words;
    } else if (words < kLabelReach && names_a_thing(token, previous)) {
      names += hash_step(0, token.hash);
    } else {
      numbers = hash_step(numbers, token.hash);
      counters += words == 0 ? 1 : 0;
    }
    if (action == 0) stances.read(token);
    previous = token;
    return true;
  });
  // An entry that was given a kind is about one thing, even at more length.
  const size_t room = entry.kind == Kind::kObservation ? 1 : 2;
  if (action == 0 && passage.size() == entry.text.size() && words <= kShortWords) {
    const bool is_one = words <= room * kStatementWords && sentences <= room * kStatementSentences;
    fingerprint.extent = is_one ? Extent::kStatement : Extent::kShort;
  }
  fingerprint.stances = stances.finish();
  // A text of marks alone, such as an emoji, has no words to tell it by.
  fingerprint.shape = nonzero<uint32_t>(words == 0 ? hash_bytes(passage) : shape);
  fingerprint.numbers = nonzero<uint16_t>(numbers);
  fingerprint.names = nonzero<uint16_t>(names);

  for (const Term term : terms) add_term(fingerprint, term);
  fingerprint.size = static_cast<uint8_t>(shared_terms(fingerprint, fingerprint));
  for (size_t i = 0; i < fingerprint.opening.size() && counters + i < terms.size(); ++i) {
    fingerprint.opening[i] = static_cast<uint8_t>(terms[counters + i] >> 8U);
  }
  return fingerprint;
}

std::array<Term, 2> marks_of(const Fingerprint& fingerprint, Kind kind, bool first_passage) {
  if (fingerprint.action != 0) return {0, first_passage ? action_mark(fingerprint.action) : 0};
  const bool tells_of_one =
      fingerprint.has(kSettles) || fingerprint.stances.odds(kChanges) > kOddsOfMarkedChange;
  const bool is_verdict = kind == Kind::kDecision ||
                          (fingerprint.is_short() && tells_of_one && !fingerprint.has(kTentative));
  return {fingerprint.has(kCorrects) ? kCorrectionMark : 0, is_verdict ? kVerdictMark : 0};
}

}  // namespace rankledger
