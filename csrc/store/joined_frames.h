// SQLite writes each page of a commit to the WAL in two system calls. This makes two of them all.
#pragma once

#include <sqlite3.h>

namespace rankledger {

// Call it on a WAL that has just been opened.
void allow_joined_frames(sqlite3_file* wal);

// Lives around one COMMIT. The frames before the one that marks the commit are held back, and are
// written before anything else is done with the file. No reader sees a frame before that mark, so
// those that a failed commit leaves held are dropped: written later, they could overwrite another
// connection's.
class JoinedFrames {
 public:
  JoinedFrames();
  JoinedFrames(const JoinedFrames&) = delete;
  ~JoinedFrames();
};

}  // namespace rankledger
