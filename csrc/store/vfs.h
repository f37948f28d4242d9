// SQLite's file layer as a ledger needs it: no stale text in pages, safer locks, fewer writes.
#pragma once

#include <cstdint>

namespace rankledger {

// Below this, no page that begins with a page number can be taken for a b-tree page.
inline constexpr int64_t kMostPages = (int64_t{1} << 25) - 1;

// The layer's name, for sqlite3_open_v2.
const char* ledger_vfs();

}  // namespace rankledger
