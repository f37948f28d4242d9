// A thin owner of one SQLite connection and its prepared statements. Not thread-safe.
#pragma once

#include <sqlite3.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace rankledger {

struct Blob {
  std::string_view bytes;
};

class Database;

// A running statement. Bound text must outlive it, and text that it returns lasts one row.
class Rows {
 public:
  Rows(const Database& database, sqlite3_stmt* statement)
      : database_(&database), statement_(statement) {}
  Rows(Rows&& other) noexcept : database_(other.database_), statement_(other.statement_) {
    other.statement_ = nullptr;
  }
  ~Rows();

  bool next();
  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] int64_t integer(int column) const;
  [[nodiscard]] double real(int column) const;
  [[nodiscard]] std::string_view bytes(int column) const;
  [[nodiscard]] std::optional<std::string> optional_text(int column) const;
  [[nodiscard]] std::optional<int64_t> optional_integer(int column) const;
  // The first column of every row that is left.
  std::vector<int64_t> integers();
  std::vector<std::string> texts();

 private:
  friend class Database;
  void bind(int index, int64_t value);
  void bind(int index, int value) { bind(index, int64_t{value}); }
  void bind(int index, double value);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);
  template <class T>
  void bind(int index, const std::optional<T>& value) {
    if (value) {
      bind(index, *value);
    } else {
      sqlite3_bind_null(statement_, index);
    }
  }

  const Database* database_;
  sqlite3_stmt* statement_;
};

class Database {
 public:
  // Creates the file, private to its owner, if there is none.
  explicit Database(std::string path);
  Database(const Database&) = delete;
  ~Database() { close(); }

  // `sql` must be a literal: statements are cached by its address.
  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    Rows rows(*this, prepared(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, values), ...);
    return rows;
  }
  template <class... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }
  // The first column of the first row, or 0.
  template <class... Values>
  int64_t integer(const char* sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.integer(0) : 0;
  }
  void run_script(const std::string& sql);
  void commit();
  // Ends the transaction, if there is one.
  void roll_back() noexcept;
  // Undoes the latest `SAVEPOINT part`. False if that failed.
  bool roll_back_part() noexcept;
  // Whether each commit waits until the drive has it.
  void set_durable(bool durable);

  // Repeats `attempt` while another connection is in the way. `poll` may throw to give up.
  void while_busy(double seconds, const std::function<void()>& attempt) const;
  std::function<void()> poll = [] {};

  // Goes on with a private copy in memory, which `prepare` may change and nothing after it.
  // `why` is what a refused write says.
  void freeze_in_memory(std::string why, const std::function<void()>& prepare);

  // Moves every commit into the file itself.
  void empty_wal();

  // The head of the WAL index, which changes with every commit of any connection.
  struct Stamp {
    std::array<uint32_t, 12> words{};
    bool operator==(const Stamp&) const = default;
    [[nodiscard]] uint32_t commits() const { return words[2]; }
  };
  void watch_commits();
  // Needs no lock and no system call. Empty where there is no WAL index to watch.
  [[nodiscard]] std::optional<Stamp> stamp() const;

  [[nodiscard]] int rows_changed() const { return sqlite3_total_changes(handle_); }
  // How many of this connection's commits changed the file.
  [[nodiscard]] uint32_t own_commits() const { return own_commits_; }

  [[noreturn]] void fail(int code) const;
  [[noreturn]] void fail_damaged(const std::string& what) const;
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& real_path() const { return real_path_; }
  [[nodiscard]] bool read_only() const { return read_only_; }
  [[nodiscard]] bool in_transaction() const { return sqlite3_get_autocommit(handle_) == 0; }
  [[nodiscard]] sqlite3* handle() const { return handle_; }

 private:
  sqlite3_stmt* prepared(const char* sql);
  void close() noexcept;
  int after_commit(int wal_pages) noexcept;

  std::string path_, real_path_;
  std::string flushed_wal_;  // its path, if each commit needs a flush beyond SQLite's
  uint32_t own_commits_ = 0;
  bool read_only_ = false;
  std::string why_read_only_ = "it is read-only";
  sqlite3* handle_ = nullptr;
  sqlite3_stmt* roll_back_ = nullptr;
  const volatile uint32_t* wal_index_ = nullptr;
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
};

}  // namespace rankledger
