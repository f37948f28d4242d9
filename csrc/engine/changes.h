// The changes that touch several tables at once: writes, purges and repairs.
#pragma once

#include "engine/embedding.h"

namespace rankledger {

struct Record {
  Entry entry;
  std::vector<float> vector;          // unit length, or empty
  std::optional<std::string> origin;  // what an import knows it by
  bool is_new = true;
};

// One commit. Each entry gets its id; one whose origin the scope has gets the id of that entry.
// `read`, if there is one, gives a vector for each record.
void write_records(Session& session, std::span<Record> records, const ReadVector& read);

void purge_entry(Session& session, Id id);
// With no run, the whole scope. Returns the number of entries.
size_t purge_run(Session& session, const std::optional<std::string>& run);

// Verifies the file, rebuilds what can be rebuilt, and returns what was wrong.
std::vector<std::string> check(Session& session);

}  // namespace rankledger
