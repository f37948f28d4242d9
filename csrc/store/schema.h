// The file's tables, and the checks that it is a ledger of a format that this version reads.
#pragma once

#include "store/sqlite.h"

namespace rankledger {

inline constexpr int kFormat = 1;
// How long a call waits for another writer, whose import may be large.
inline constexpr double kWaitSeconds = 600;

// Sets the connection up, and makes an empty file a ledger. Any other file is left untouched.
void open_ledger(Database& database, bool durable);

}  // namespace rankledger
