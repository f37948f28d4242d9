#include "store/joined_frames.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace rankledger {
namespace {

// A frame is a header and then a page. Bytes 4 to 7 of the header are zero unless it ends a commit.
constexpr size_t kFrameHeaderBytes = 24;
constexpr size_t kMostHeldBytes = 96 << 10;  // SQLite's own layer takes under 128 KiB at once.

struct HeldFrames {
  bool is_in_commit = false;
  bool awaits_page = false;
  sqlite3_file* file = nullptr;
  sqlite3_int64 offset = 0;
  std::vector<uint8_t> bytes;
};
thread_local HeldFrames held_frames;

struct WalMethods {
  sqlite3_io_methods joining;
  const sqlite3_io_methods* plain;
} wal_methods;

int write_held(HeldFrames& held) {
  held.awaits_page = false;
  if (held.bytes.empty()) return SQLITE_OK;
  const int code = wal_methods.plain->xWrite(held.file, held.bytes.data(),
                                             static_cast<int>(held.bytes.size()), held.offset);
  held.bytes.clear();
  return code;
}

int write_joined(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
  HeldFrames& held = held_frames;
  const std::span given(static_cast<const uint8_t*>(data), static_cast<size_t>(size));
  const bool is_header = given.size() == kFrameHeaderBytes;
  const bool goes_on = file == held.file && offset == held.offset + std::ssize(held.bytes);
  const bool joins = held.is_in_commit && (is_header || (held.awaits_page && goes_on));
  if (!joins || !goes_on || held.bytes.size() + given.size() > kMostHeldBytes) {
    if (const int code = write_held(held); code != SQLITE_OK) return code;
    if (!joins) return wal_methods.plain->xWrite(file, data, size, offset);
    held.file = file;
    held.offset = offset;
  }
  held.bytes.insert(held.bytes.end(), given.begin(), given.end());
  held.awaits_page = is_header;
  const bool ends_commit = is_header && std::ranges::count(given.subspan(4, 4), 0) != 4;
  return ends_commit ? write_held(held) : SQLITE_OK;
}

template <auto kMethod, class... Arguments>
int after_held(sqlite3_file* file, Arguments... arguments) {
  const int code = write_held(held_frames);
  return code != SQLITE_OK ? code : (wal_methods.plain->*kMethod)(file, arguments...);
}

}  // namespace

void allow_joined_frames(sqlite3_file* wal) {
  [[maybe_unused]] static const bool ready = [&] {
    wal_methods = {*wal->pMethods, wal->pMethods};
    wal_methods.joining.xWrite = write_joined;
    wal_methods.joining.xRead = after_held<&sqlite3_io_methods::xRead>;
    wal_methods.joining.xSync = after_held<&sqlite3_io_methods::xSync>;
    wal_methods.joining.xTruncate = after_held<&sqlite3_io_methods::xTruncate>;
    wal_methods.joining.xFileSize = after_held<&sqlite3_io_methods::xFileSize>;
    return true;
  }();
  if (wal->pMethods == wal_methods.plain) wal->pMethods = &wal_methods.joining;
}

JoinedFrames::JoinedFrames() {
  held_frames.bytes.reserve(kMostHeldBytes);  // Nothing may throw inside SQLite.
  held_frames.is_in_commit = true;
}

JoinedFrames::~JoinedFrames() {
  held_frames.is_in_commit = held_frames.awaits_page = false;
  held_frames.bytes.clear();
}

}  // namespace rankledger
