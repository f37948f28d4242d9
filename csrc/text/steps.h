// Finds the steps that a sub-goal names.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace rankledger {

// Both ends count.
struct StepRange {
  int64_t first, last;
};

// Reads "step 212", "steps 3, 5 and 9", "steps 3-9", "from step 3 to step 9", "between steps 3 and
// 9" and "at turn 4". The item of a plan ("Step 2: deploy", "step 2 of 5") names no step.
std::vector<StepRange> named_steps(std::string_view subgoal);

}  // namespace rankledger
