#include "text/echoes.h"

#include <algorithm>
#include <string>
#include <vector>

#include "text/characters.h"

namespace rankledger {
namespace {

// Texts with the same words have the same ASCII letters and digits, whatever stands between them.
std::string letters_of(std::string_view text) {
  static constexpr auto kLetters = [] {
    std::array<char, 256> letters{};
    for (char c = '0'; c <= 'z'; ++c) letters[c] = is_alphanumeric(c) ? to_lower(c) : '\0';
    return letters;
  }();
  std::string letters(text.size(), '\0');
  char* end = letters.data();
  for (const char c : text) {
    const char letter = kLetters[static_cast<uint8_t>(c)];
    *end = letter;
    end += letter != '\0' ? 1 : 0;
  }
  letters.resize(end - letters.data());
  return letters;
}

bool ends_sentence(std::string_view rest) {
  if (!is_any_of(rest[0], ".!?")) {
    return rest[0] == '\n' || rest.starts_with("。") || rest.starts_with("！") ||
           rest.starts_with("？");
  }
  const size_t next = rest.size() > 1 && is_any_of(rest[1], "\"')") ? 2 : 1;
  return next < rest.size() && is_any_of(rest[next], " \t");
}

}  // namespace

bool may_echo(std::string_view reply, std::span<const std::string_view> passages,
              size_t least_words) {
  std::vector<std::string> known(passages.size());
  std::ranges::transform(passages, known.begin(), letters_of);

  // A word of another script, or a sign, has no letters to go by. Only those after it are listed.
  std::vector<size_t> word_starts;
  bool has_other_words = false;
  const auto may_repeat = [&](size_t end) {
    if (word_starts.empty()) return has_other_words;
    const size_t words = std::min(word_starts.size(), least_words);
    const size_t begin = word_starts[word_starts.size() - words];
    const std::string ending = letters_of(reply.substr(begin, end - begin));
    const bool may_be_part = has_other_words || words == least_words;
    return std::ranges::any_of(known, [&](const std::string& passage) {
      return ending.ends_with(passage) ||
             (may_be_part && passage.find(ending) != std::string::npos);
    });
  };
  for (size_t at = 0; at < reply.size(); ++at) {
    if (is_alphanumeric(reply[at])) {
      if (at == 0 || !is_alphanumeric(reply[at - 1])) word_starts.push_back(at);
    } else if (ends_sentence(reply.substr(at))) {
      if (may_repeat(at)) return true;
      word_starts.clear();
      has_other_words = false;
    } else if (is_any_of(reply[at], "-+<>=_") || character_at(reply, at).script != Script::kNone) {
      word_starts.clear();
      has_other_words = true;
    }
  }
  return may_repeat(reply.size());
}

}  // namespace rankledger
