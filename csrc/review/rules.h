// The rules by which one entry governs another.
#pragma once

#include "review/docket.h"

namespace rankledger {

// That `item` governs the entry which was asked about.
struct Ruling {
  Item* item = nullptr;
  Adjustment adjustment = Adjustment::kStanding;
  std::string_view note;   // for the governed entry, if any
  bool goes_ahead = true;  // or else it follows right behind
};

// Each finds what governs `head`, if anything does, among the docket's items and beyond.
Ruling find_rerun(Docket& docket, Item& head);
Ruling find_revision(Docket& docket, Item& head);
Ruling find_correction(Docket& docket, Item& head);
Ruling find_decision(Docket& docket, Item& head);

}  // namespace rankledger
