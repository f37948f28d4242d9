// A first look for the sentences of a reply that repeat a passage. harness/echoes.py decides.
#pragma once

#include <span>
#include <string_view>

namespace rankledger {

// False only if no sentence ends in `least_words` words of a passage, or in all of one.
bool may_echo(std::string_view reply, std::span<const std::string_view> passages,
              size_t least_words);

}  // namespace rankledger
