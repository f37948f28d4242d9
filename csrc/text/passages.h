// Cuts an entry's text into the passages that are embedded and scored.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace rankledger {

// Byte offsets into a text, on character boundaries.
struct Span {
  uint32_t begin, end;
};

// At least one span. The spans are in order and cover the text without gap or overlap. Each holds
// at most 800 bytes, which a sentence model reads whole in any script.
std::vector<Span> split_passages(std::string_view utf8);

}  // namespace rankledger
