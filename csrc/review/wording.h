// Compares how two short texts are worded.
#pragma once

#include <cstdint>
#include <string_view>

#include "text/fingerprint.h"

namespace rankledger {

// Whether the texts make one statement with different values, as "The port is 80" and "The port is
// 81" do. "Service A uses port 80" and "Service B uses port 81" do not.
bool differ_in_value(std::string_view earlier, std::string_view later);

// Whether one word has a different label in each text, as in "Service A" and "Service B".
// One that ends its clause counts only if the sub-goal has it.
bool differ_in_label(std::string_view a, std::string_view b, std::string_view subgoal);

// Whether a name or a figure is in both texts.
bool share_a_name(std::string_view a, std::string_view b);

// Whether `later` has a figure that `earlier` lacks.
bool adds_a_figure(std::string_view earlier, std::string_view later);

// Fingerprint with the terms of the text's names, and nothing else.
Fingerprint names_in(std::string_view text);

// The sentence that most surely corrects something, and the one after it.
std::string_view correcting_sentence(std::string_view text);

}  // namespace rankledger
