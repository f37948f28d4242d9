#include "text/passages.h"

#include <algorithm>
#include <cstddef>

namespace rankledger {
namespace {

constexpr size_t kLongest = 800;
constexpr size_t kLeeway = 250;  // how much shorter a passage may be for the sake of a better cut

// From the worst place to cut to the best.
enum class Cut : uint8_t { kInsideCharacter, kInsideWord, kWord, kSentence, kLine, kParagraph };

Cut cut_at(std::string_view text, size_t position) {
  if ((static_cast<unsigned char>(text[position]) & 0xC0U) == 0x80U) return Cut::kInsideCharacter;
  const std::string_view before = text.substr(0, position);
  switch (before.back()) {
    case '\n':
      return before.ends_with("\n\n") || before.ends_with("\n\r\n") ? Cut::kParagraph : Cut::kLine;
    case ' ':
      return before.ends_with(". ") || before.ends_with("? ") || before.ends_with("! ")
                 ? Cut::kSentence
                 : Cut::kWord;
    case '\t':
      return Cut::kWord;
    case ',':  // minified JSON and CSV have no spaces
      return text[position] == '"' ? Cut::kWord : Cut::kInsideWord;
    default:
      return before.ends_with("。") ? Cut::kSentence : Cut::kInsideWord;
  }
}

// The last of the best cuts in (latest - kLeeway, latest].
size_t best_cut(std::string_view text, size_t latest) {
  const size_t first = latest - kLeeway;
  const std::string_view leeway = text.substr(first, kLeeway);
  // Any line break is better than all else, and quickly found.
  size_t best = 0;
  for (size_t at = leeway.find('\n'); at != std::string_view::npos;
       at = leeway.find('\n', at + 1)) {
    if (best == 0 || cut_at(text, first + at + 1) >= cut_at(text, best)) best = first + at + 1;
  }
  if (best != 0) return best;
  best = latest;
  Cut best_kind = Cut::kInsideCharacter;
  for (size_t position = latest; position > first; --position) {
    const Cut kind = cut_at(text, position);
    if (kind > best_kind) {
      best = position;
      best_kind = kind;
    }
  }
  return best;
}

}  // namespace

std::vector<Span> split_passages(std::string_view utf8) {
  std::vector<Span> spans;
  size_t begin = 0;
  while (utf8.size() - begin > kLongest) {
    // The last two passages share what is left, so that neither is a scrap.
    const size_t half = (utf8.size() - begin + kLeeway) / 2;
    const size_t end = best_cut(utf8, begin + std::min(kLongest, half));
    spans.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(end)});
    begin = end;
  }
  spans.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(utf8.size())});
  return spans;
}

}  // namespace rankledger
