#include "review/wording.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <span>
#include <vector>

#include "text/stance.h"
#include "text/tokens.h"
#include "text/words.h"

namespace rankledger {
namespace {

using Tokens = std::span<const Token>;

constexpr size_t kMostTokens = 64;

bool is_one_of(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token.text) != words.end();
}

// Leaves out a leading counter or time stamp.
std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  tokens.reserve(std::min(kMostTokens, text.size() / 2));
  for_each_token(text, [&](const Token& token) {
    const bool is_number = is_digit(token.text[0]);
    if (is_number && tokens.size() == 1 && is_one_of(tokens[0], {"Step", "step", "Turn", "turn"})) {
      tokens.clear();
    }
    if (!tokens.empty() || !is_number) tokens.push_back(token);
    return tokens.size() < kMostTokens;
  });
  return tokens;
}

bool same(const Token& a, const Token& b) { return a.hash == b.hash; }

bool is_stop_word(const Token& token) {
  return !token.is_name() && look_up_word(token).is_stop_word;
}

// A name, a number, or a word of a script that has no capitals to tell by.
bool is_proper(const Token& token) {
  return token.is_capitalised() || token.has_digit || !is_ascii(token.text[0]);
}

ptrdiff_t content_words(Tokens tokens) {
  return std::ssize(tokens) - std::ranges::count_if(tokens, is_stop_word);
}

// Reasons and asides that follow a value are no part of it.
Tokens first_clause(Tokens tokens) {
  const auto end = std::find_if(tokens.begin() + 1, tokens.end(), [](const Token& token) {
    return token.opens_clause || is_one_of(token, {"because", "since", "now", "instead"});
  });
  return {tokens.begin(), end};
}

// Tells a value from the rest of a sentence. The longer the `opening`, the less is asked.
bool is_value(Tokens tokens, Tokens opening) {
  const bool says_enough = content_words(opening) > 1;
  const auto plain = std::ranges::count_if(
      tokens, [](const Token& token) { return !is_proper(token) && !is_stop_word(token); });
  if (is_proper(tokens[0]) && plain <= (says_enough ? 1 : 0)) return true;
  if (says_enough &&
      is_one_of(opening.back(), {"of", "by", "to", "in", "for", "with", "at", "on"})) {
    return !is_stop_word(tokens[0]) || (tokens.size() > 1 && tokens[1].is_capitalised());
  }
  const bool is_announced = is_stop_word(opening.back()) || tokens[0].opens_sentence;
  return std::ranges::none_of(tokens, is_stop_word) && tokens.size() <= (is_announced ? 3 : 1);
}

// If they do, the texts differ in two places, and one of those is the subject.
bool share_a_plain_word(Tokens a, Tokens b) {
  return std::ranges::any_of(a, [&](const Token& token) {
    return !token.is_capitalised() && !token.has_digit && !is_one_of(token, {"of", "the", "and"}) &&
           std::ranges::find(b, token.hash, &Token::hash) != b.end();
  });
}

bool negates(Tokens negative, Tokens positive) {
  return is_one_of(negative[0], {"not", "never"}) &&
         std::ranges::equal(negative.subspan(1), positive, same);
}

bool is_verb_of_choice(const Token& token) {
  return is_one_of(token, {"Use", "Using", "Keep", "Adopt", "Choose", "Pick", "Prefer", "Try"});
}

// "Use Postgres" and "Switched Postgres off" open with a verb, and not with the kind of a thing.
bool is_opening_verb(const Token& token) {
  return is_verb_of_choice(token) || token.text.ends_with("ed") ||
         stances_of(token.text).has(kChanges);
}

// A letter, or a name or number after a capitalised word. The 80 of "port 80" is a value.
bool is_label(const Token& word, const Token& next) {
  if (next.opens_clause || word.has_digit || is_stop_word(word)) return false;
  if (next.is_name() && next.text.size() == 1) return true;
  return (next.is_name() || next.has_digit) && (word.opens_sentence || word.is_name()) &&
         word.is_capitalised() && !is_opening_verb(word);
}

// "We target Java 11": a label that ends a clause which it does not open is its value.
bool is_final_label(Tokens tokens, size_t at) {
  const bool ends = at + 1 == tokens.size() || tokens[at + 1].opens_clause ||
                    std::ranges::all_of(tokens.subspan(at), &Token::has_digit);  // "Python 3.12"
  return ends && !tokens[at - 1].opens_clause;
}

}  // namespace

bool differ_in_value(std::string_view earlier, std::string_view later) {
  const std::vector<Token> a = tokens_of(earlier);
  const std::vector<Token> b = tokens_of(later);
  const auto [a_fork, b_fork] = std::ranges::mismatch(a, b, same);
  if (a_fork == a.begin() || a_fork == a.end() || b_fork == b.end()) return false;
  const Tokens opening(a.begin(), a_fork);
  if (negates({a_fork, a.end()}, {b_fork, b.end()}) ||
      negates({b_fork, b.end()}, {a_fork, a.end()}))
    return true;

  Tokens old_value = first_clause({a_fork, a.end()});
  Tokens new_value = first_clause({b_fork, b.end()});
  size_t common = 0;
  while (common + 1 < std::min(old_value.size(), new_value.size()) &&
         same(old_value.rbegin()[static_cast<ptrdiff_t>(common)],
              new_value.rbegin()[static_cast<ptrdiff_t>(common)])) {
    ++common;
  }
  const Tokens ending = old_value.last(common);
  old_value = old_value.first(old_value.size() - common);
  new_value = new_value.first(new_value.size() - common);

  // "Use SQLite for the job queue"
  if (opening.size() == 1 && is_verb_of_choice(opening[0]) && content_words(ending) > 0 &&
      is_one_of(ending[0], {"for", "as"})) {
    return std::ranges::all_of(old_value, is_proper) && std::ranges::all_of(new_value, is_proper);
  }
  // What comes ahead of the verb, or of most of the sentence, is the subject.
  const auto is_verb = [](const Token& token) {
    return is_one_of(token, {"is", "are", "was", "were", "has", "have"});
  };
  if (content_words(opening) < std::max<ptrdiff_t>(content_words(ending), 1) ||
      std::ranges::any_of(ending, is_verb) ||
      (std::max(old_value.size(), new_value.size()) > 2 &&
       share_a_plain_word(old_value, new_value))) {
    return false;
  }
  // Two turns of one speaker open alike too.
  if (a_fork->opens_sentence && opening.size() == 1 && !a_fork->has_digit) return false;
  return is_value(old_value, opening) && is_value(new_value, opening);
}

bool differ_in_label(std::string_view a, std::string_view b, std::string_view subgoal) {
  const std::vector<Token> first = tokens_of(a);
  const std::vector<Token> second = tokens_of(b);
  for (size_t i = 1; i < first.size(); ++i) {
    if (!is_label(first[i - 1], first[i])) continue;
    bool other = false;
    bool own = false;
    for (size_t j = 1; j < second.size(); ++j) {
      if (!same(first[i - 1], second[j - 1]) || !is_label(second[j - 1], second[j])) continue;
      (same(first[i], second[j]) ? own : other) = true;
    }
    if (other && !own && is_final_label(first, i)) {
      const std::vector<Token> asked = tokens_of(subgoal);
      return std::ranges::find(asked, first[i].hash, &Token::hash) != asked.end();
    }
    if (other) return !own;
    if (own) return false;  // The first label names the subject; later ones are values.
  }
  return false;
}

bool share_a_name(std::string_view a, std::string_view b) {
  const std::vector<Token> second = tokens_of(b);
  return std::ranges::any_of(tokens_of(a), [&](const Token& token) {
    return (token.is_name() || (token.has_digit && token.text.size() > 1)) &&
           std::ranges::find(second, token.hash, &Token::hash) != second.end() &&
           !look_up_word(token).is_stop_word;  // SQL's IS
  });
}

bool adds_a_figure(std::string_view earlier, std::string_view later) {
  const std::vector<Token> known = tokens_of(earlier);
  return std::ranges::any_of(tokens_of(later), [&](const Token& token) {
    return token.has_digit && std::ranges::find(known, token.hash, &Token::hash) == known.end();
  });
}

Fingerprint names_in(std::string_view text) {
  Fingerprint names;
  for_each_token(text, [&](const Token& token) {
    if (token.is_name()) add_term(names, look_up_word(token).term);
    return true;
  });
  return names;
}

std::string_view correcting_sentence(std::string_view text) {
  std::vector<size_t> starts;
  bool after_colon = false;
  for_each_token(text, [&](const Token& token) {
    if (token.opens_sentence && !after_colon) {
      starts.push_back(static_cast<size_t>(token.text.data() - text.data()));
    }
    after_colon = token.is_before_colon();
    return true;
  });
  const auto sentences = [&](size_t first, size_t count) {
    const size_t end = first + count < starts.size() ? starts[first + count] : text.size();
    return text.substr(starts[first], end - starts[first]);
  };
  std::string_view surest = text;
  float best = std::numeric_limits<float>::lowest();
  for (size_t i = 0; i < starts.size(); ++i) {
    if (const float odds = stances_of(sentences(i, 1)).odds(kCorrects); odds > best) {
      best = odds;
      surest = sentences(i, 2);
    }
  }
  return surest;
}

}  // namespace rankledger
