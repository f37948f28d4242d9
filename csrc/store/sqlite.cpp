#include "store/sqlite.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <system_error>
#include <thread>
#include <utility>

#include "error.h"
#include "fork_gate.h"
#include "store/flush.h"
#include "store/joined_frames.h"
#include "store/vfs.h"

namespace rankledger {
namespace {

namespace fs = std::filesystem;

constexpr int kCheckpointPages = 1000;
constexpr int kWalIndexPageBytes = 32768;

std::string system_message(int number) { return std::generic_category().message(number); }

// Gives up after about 0.1 s, so that Ctrl-C gets its turn. SQLite's own handler sleeps so long
// that a busy writer can starve the rest.
int wait_briefly(void* /*context*/, int attempts) {
  std::this_thread::sleep_for(std::chrono::microseconds(attempts < 20 ? 50 : 500));
  return attempts < 200 ? 1 : 0;
}

std::string uri_of(const fs::path& path) {
  std::string uri = "file:";
  for (const char letter : path.string()) {
    if (letter == '%') {
      uri += "%25";
    } else if (letter == '?') {
      uri += "%3f";
    } else if (letter == '#') {
      uri += "%23";
    } else {
      uri += letter;
    }
  }
  return uri;
}

fs::path create_if_absent(const std::string& path) {
  if (path.empty() || path.find('\0') != std::string::npos) {
    throw Error(Fault::kInput, "a ledger's path must not be empty or hold a NUL");
  }
  const int created = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (created >= 0) {
    ::close(created);
  } else if (errno != EEXIST) {
    throw Error(Fault::kStorage, "cannot create " + path + ": " + system_message(errno));
  }
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  if (error) throw Error(Fault::kStorage, "cannot open " + path + ": " + error.message());
  if (!fs::is_regular_file(real, error)) {
    throw Error(Fault::kStorage, "cannot open " + path + ": it is not a file");
  }
  // SQLite would take a file of one byte for an empty one, and write over it.
  if (fs::file_size(real, error) == 1) throw Error(Fault::kFormat, path + " is not a ledger");
  return real;
}

int copy_to_memory(sqlite3* source, sqlite3** copy) {
  int code =
      sqlite3_open_v2(":memory:", copy, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  if (code == SQLITE_OK) {
    sqlite3_backup* backup = sqlite3_backup_init(*copy, "main", source, "main");
    code = backup == nullptr ? SQLITE_NOMEM : sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
  }
  if (code != SQLITE_DONE) sqlite3_close(*copy);
  return code;
}

}  // namespace

Rows::~Rows() { call_sqlite(sqlite3_reset, statement_); }

bool Rows::next() {
  const int code = call_sqlite(sqlite3_step, statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) database_->fail(code);
  return code == SQLITE_ROW;
}

bool Rows::is_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}
int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_, column); }
double Rows::real(int column) const { return sqlite3_column_double(statement_, column); }

std::string_view Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  if (data == nullptr) return "";
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

std::optional<std::string> Rows::optional_text(int column) const {
  if (is_null(column)) return std::nullopt;
  return std::string(bytes(column));
}

std::optional<int64_t> Rows::optional_integer(int column) const {
  if (is_null(column)) return std::nullopt;
  return integer(column);
}

std::vector<int64_t> Rows::integers() {
  std::vector<int64_t> values;
  while (next()) values.push_back(integer(0));
  return values;
}

std::vector<std::string> Rows::texts() {
  std::vector<std::string> values;
  while (next()) values.emplace_back(bytes(0));
  return values;
}

void Rows::bind(int index, int64_t value) { sqlite3_bind_int64(statement_, index, value); }
void Rows::bind(int index, double value) { sqlite3_bind_double(statement_, index, value); }

void Rows::bind(int index, std::string_view text) {
  const int code = sqlite3_bind_text64(statement_, index, text.empty() ? "" : text.data(),
                                       text.size(), SQLITE_STATIC, SQLITE_UTF8);
  if (code != SQLITE_OK) database_->fail(code);
}

void Rows::bind(int index, Blob blob) {
  const int code =
      sqlite3_bind_blob64(statement_, index, blob.bytes.data(), blob.bytes.size(), SQLITE_STATIC);
  if (code != SQLITE_OK) database_->fail(code);
}

Database::Database(std::string path) : path_(std::move(path)) {
  const fs::path real = create_if_absent(path_);
  const bool has_wal = access((real.string() + "-wal").c_str(), F_OK) == 0;
  read_only_ = access(real.c_str(), W_OK) != 0 ||
               (!has_wal && access(real.parent_path().c_str(), W_OK) != 0);
  // A reader that may not write cannot make the WAL's files, and needs none if there is no WAL.
  const std::string uri = uri_of(real) + (read_only_ && !has_wal ? "?immutable=1" : "");
  const int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX |
                    (read_only_ ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE);
  const InsideSqlite inside;
  if (sqlite3_open_v2(uri.c_str(), &handle_, flags, read_only_ ? nullptr : ledger_vfs()) !=
      SQLITE_OK) {
    const std::string cause = system_message(sqlite3_system_errno(handle_));
    sqlite3_close(handle_);
    throw Error(Fault::kStorage, "cannot open " + path_ + ": " + cause);
  }
  real_path_ = real;
  // Otherwise a statement whose plan might depend on a bound value is compiled at every use.
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_ENABLE_QPSG, 1, nullptr);
  sqlite3_busy_handler(handle_, wait_briefly, nullptr);
  // Apple's SQLite would leave the WAL's files behind at the last close.
  int persist = 0;
  sqlite3_file_control(handle_, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
  sqlite3_wal_hook(
      handle_,
      [](void* self, sqlite3* /*handle*/, const char* /*name*/, int pages) {
        return static_cast<Database*>(self)->after_commit(pages);
      },
      this);
}

int Database::after_commit(int wal_pages) noexcept {
  ++own_commits_;
  if (!flushed_wal_.empty() && !flush_fully(flushed_wal_.c_str())) return SQLITE_IOERR_FSYNC;
  if (wal_pages >= kCheckpointPages) sqlite3_wal_checkpoint(handle_, "main");
  return SQLITE_OK;
}

void Database::set_durable(bool durable) {
  run_script(durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
  if (durable && !kSqliteFlushesFully) flushed_wal_ = real_path_ + "-wal";
}

void Database::close() noexcept {
  const InsideSqlite inside;
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  statements_.clear();
  sqlite3_finalize(std::exchange(roll_back_, nullptr));
  sqlite3_close(std::exchange(handle_, nullptr));
}

void Database::freeze_in_memory(std::string why, const std::function<void()>& prepare) {
  sqlite3* copy = nullptr;
  if (const int code = call_sqlite(copy_to_memory, handle_, &copy); code != SQLITE_DONE) fail(code);
  close();
  handle_ = copy;
  prepare();
  run_script("PRAGMA query_only = ON");
  read_only_ = true;
  why_read_only_ = std::move(why);
}

sqlite3_stmt* Database::prepared(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr) {
    const int code = call_sqlite(sqlite3_prepare_v3, handle_, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                 &statement, nullptr);
    if (code != SQLITE_OK) fail(code);
  }
  return statement;
}

void Database::run_script(const std::string& sql) {
  const int code = call_sqlite(sqlite3_exec, handle_, sql.c_str(), nullptr, nullptr, nullptr);
  if (code != SQLITE_OK) fail(code);
}

void Database::commit() {
  const JoinedFrames joined;
  run("COMMIT");
}

void Database::roll_back() noexcept {
  if (!in_transaction()) return;
  const InsideSqlite inside;
  if (roll_back_ == nullptr) sqlite3_prepare_v2(handle_, "ROLLBACK", -1, &roll_back_, nullptr);
  sqlite3_step(roll_back_);
  sqlite3_reset(roll_back_);
}

bool Database::roll_back_part() noexcept {
  const char* sql = "ROLLBACK TO part; RELEASE part";
  return call_sqlite(sqlite3_exec, handle_, sql, nullptr, nullptr, nullptr) == SQLITE_OK;
}

void Database::while_busy(double seconds, const std::function<void()>& attempt) const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (true) {
    try {
      attempt();
      return;
    } catch (const Error& error) {
      if (error.fault() != Fault::kBusy || std::chrono::steady_clock::now() > deadline) throw;
    }
    poll();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void Database::empty_wal() {
  const int code = call_sqlite(sqlite3_wal_checkpoint_v2, handle_, "main",
                               SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  if (code != SQLITE_OK) fail(code);
}

void Database::watch_commits() {
  if (read_only_) return;
  const InsideSqlite inside;
  sqlite3_file* file = nullptr;
  sqlite3_file_control(handle_, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  volatile void* page = nullptr;
  if (file->pMethods->xShmMap(file, 0, kWalIndexPageBytes, 0, &page) == SQLITE_OK) {
    wal_index_ = static_cast<const volatile uint32_t*>(page);
  }
}

std::optional<Database::Stamp> Database::stamp() const {
  if (wal_index_ == nullptr) return std::nullopt;
  Stamp stamp;
  for (size_t i = 0; i < stamp.words.size(); ++i) {
    stamp.words[i] = __atomic_load_n(wal_index_ + i, __ATOMIC_ACQUIRE);
  }
  return stamp;
}

void Database::fail(int code) const {
  const std::string detail = sqlite3_errmsg(handle_);
  switch (code & 0xff) {
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL:
      throw Error(Fault::kBusy, "another connection is holding " + path_ + "; try again");
    case SQLITE_NOTADB:
      throw Error(Fault::kFormat, path_ + " is not a ledger");
    case SQLITE_CORRUPT:
    case SQLITE_CONSTRAINT:
    case SQLITE_TOOBIG:  // far past the limits on input
    case SQLITE_ERROR:   // a table or column is missing
      fail_damaged(detail);
    case SQLITE_READONLY:
      throw Error(Fault::kStorage, "cannot write to " + path_ + ": " + why_read_only_);
    case SQLITE_FULL:
      throw Error(Fault::kStorage, "cannot write to " + path_ + ": the disk is full");
    case SQLITE_NOMEM:
      throw std::bad_alloc();
    default:
      const int number = sqlite3_system_errno(handle_);
      throw Error(Fault::kStorage, "cannot use " + path_ + ": " + detail +
                                       (number != 0 ? " (" + system_message(number) + ")" : ""));
  }
}

void Database::fail_damaged(const std::string& what) const {
  throw Error(Fault::kFormat, path_ + " is damaged (" + what + "); run `rankledger check` on it");
}

}  // namespace rankledger
