// libFuzzer target: any bytes as a text, through the passage splitter and the term scanner.
#include "text/terms.h"

#include <algorithm>
#include <span>

#include "require.h"
#include "text/passages.h"

using namespace rankledger;

namespace {

void check_terms(std::string_view text) {
  std::vector<Term> terms;
  append_terms(text, terms);
  REQUIRE(std::ranges::all_of(terms, [](Term term) { return term % 2 == 1; }));
  REQUIRE(terms.size() <= 4 * text.size());

  // Neither what the list held nor what the last call left behind may matter.
  std::vector<Term> twice = terms;
  append_terms(text, twice);
  REQUIRE(std::ranges::equal(terms, std::span(twice).subspan(terms.size())));
}

void check_passages(std::string_view text) {
  uint32_t end = 0;
  for (const Span span : split_passages(text)) {
    REQUIRE(span.begin == end && span.end - span.begin <= 800);
    REQUIRE(span.end > span.begin || text.empty());
    end = span.end;
  }
  REQUIRE(end == text.size());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  check_terms(text);
  check_passages(text);
  return 0;
}
