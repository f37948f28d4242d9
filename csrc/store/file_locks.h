// Locks for SQLite that belong to a descriptor and not to the process.
//
// Closing any descriptor of a file drops all of the process's POSIX locks on it. An agent that
// reads its own folder does that, and the next outside reader then deletes the WAL with committed
// writes in it. Open-file-description locks survive, and exclude ordinary SQLite connections just
// as well, so these are taken on the byte ranges that SQLite documents.
#pragma once

#include <sqlite3.h>

namespace rankledger {

// Replaces the locking of a database file just opened, on systems that have such locks.
int take_over_locks(sqlite3_file* file, const char* path);

}  // namespace rankledger
