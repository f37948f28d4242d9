// What the core knows of a ledger's embedder.
#pragma once

#include <memory>

#include "embed/family.h"
#include "embed/table.h"

namespace rankledger {

struct Embedder {
  std::string description;  // JSON, as the file records it
  size_t dim = 0;
  Family family = Family::kOther;
  // With a table the core embeds text itself. Without one, the caller brings every vector.
  std::shared_ptr<const Table> table;
  // The shipped table, to compare single words with. Null unless ranking was fitted with it.
  std::shared_ptr<const Table> words;
};

}  // namespace rankledger
