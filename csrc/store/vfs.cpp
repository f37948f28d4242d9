#include "store/vfs.h"

#include <sqlite3.h>

#include <algorithm>
#include <bit>
#include <new>
#include <span>
#include <vector>

#include "store/file_locks.h"
#include "store/joined_frames.h"

namespace rankledger {
namespace {

// The unused bytes between a b-tree page's cell pointers and its cells. Empty for other pages.
std::span<const uint8_t> gap_of(std::span<const uint8_t> page) {
  const bool interior = page[0] == 2 || page[0] == 5;
  if (!interior && page[0] != 10 && page[0] != 13) return {};
  const auto number_at = [&](size_t at) { return size_t{page[at]} << 8 | page[at + 1]; };
  const size_t begin = (interior ? 12 : 8) + 2 * number_at(3);
  const size_t end = number_at(5);
  if (begin >= end || end > page.size()) return {};
  return page.subspan(begin, end - begin);
}

struct Scrubbing {
  sqlite3_io_methods methods;
  const sqlite3_io_methods* inner;
};

Scrubbing& scrubbing() {
  static Scrubbing instance{};
  return instance;
}

// Rebalancing leaves copies of moved rows in the gap, where secure_delete never looks.
int write_scrubbed(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
  const auto write = scrubbing().inner->xWrite;
  const std::span page(static_cast<const uint8_t*>(data), static_cast<size_t>(size));
  const bool is_page = size >= 512 && std::has_single_bit(page.size()) && offset % size == 0;
  const auto gap = is_page ? gap_of(page) : std::span<const uint8_t>();
  if (std::ranges::all_of(gap, [](uint8_t byte) { return byte == 0; })) {
    return write(file, data, size, offset);
  }
  try {
    std::vector<uint8_t> clean(page.begin(), page.end());
    std::fill_n(clean.begin() + (gap.data() - page.data()), gap.size(), 0);
    return write(file, clean.data(), size, offset);
  } catch (const std::bad_alloc&) {
    return SQLITE_IOERR_NOMEM;
  }
}

sqlite3_vfs* system_vfs() {
  static sqlite3_vfs* const vfs = sqlite3_vfs_find("unix");
  return vfs;
}

int open_file(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* opened) {
  const int code = system_vfs()->xOpen(system_vfs(), path, file, flags, opened);
  if (code == SQLITE_OK && (flags & SQLITE_OPEN_WAL) != 0) allow_joined_frames(file);
  if (code != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0 || path == nullptr) return code;
  // Files that can hold a WAL all have the same methods. Others are refused later.
  if (file->pMethods->iVersion < 2 || file->pMethods->xShmMap == nullptr) return code;
  [[maybe_unused]] static const bool ready = [&] {
    scrubbing() = {*file->pMethods, file->pMethods};
    scrubbing().methods.xWrite = write_scrubbed;
    return true;
  }();
  if (file->pMethods == scrubbing().inner) file->pMethods = &scrubbing().methods;
  return take_over_locks(file, path);
}

}  // namespace

const char* ledger_vfs() {
  static const char* const name = [] {
    static sqlite3_vfs vfs = *system_vfs();
    vfs.zName = "rankledger";
    vfs.xOpen = open_file;
    sqlite3_vfs_register(&vfs, 0);
    return vfs.zName;
  }();
  return name;
}

}  // namespace rankledger
