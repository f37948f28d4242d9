#include "store/schema.h"

#include "error.h"
#include "store/vfs.h"

namespace rankledger {
namespace {

constexpr int kApplicationId = 0x524b4c47;  // "RKLG"

// docs/file-format.md describes these. Long columns come last, so that others are read cheaply.
constexpr const char* kTables = R"(
CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

CREATE TABLE entries (
  id INTEGER PRIMARY KEY, scope TEXT NOT NULL, kind TEXT NOT NULL, status TEXT NOT NULL,
  pinned INTEGER NOT NULL, step INTEGER, run TEXT, agent TEXT, key TEXT, source TEXT,
  time REAL NOT NULL, supersedes TEXT, origin BLOB, checksum INTEGER NOT NULL,
  meta TEXT, text TEXT NOT NULL);
CREATE INDEX entries_by_scope ON entries (scope);
CREATE INDEX entries_by_key ON entries (scope, key) WHERE key IS NOT NULL;
CREATE INDEX entries_by_origin ON entries (scope, origin) WHERE origin IS NOT NULL;
CREATE INDEX entries_pinned ON entries (scope) WHERE pinned;
CREATE INDEX entries_open ON entries (scope)
  WHERE status = 'active' AND kind IN ('commitment', 'question');

CREATE TABLE changes (
  number INTEGER NOT NULL, entry INTEGER NOT NULL, scope TEXT, status TEXT NOT NULL, reason TEXT,
  checksum INTEGER NOT NULL, PRIMARY KEY (number, entry)) WITHOUT ROWID;
CREATE INDEX changes_by_entry ON changes (entry);
CREATE INDEX changes_purges ON changes (scope, number) WHERE status = 'purged';

CREATE TABLE vectors (
  entry INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, spans BLOB, data BLOB NOT NULL);

CREATE TABLE journal (
  id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, run TEXT NOT NULL, kind TEXT NOT NULL,
  entries TEXT, checksum INTEGER NOT NULL, fields TEXT NOT NULL, content TEXT);
CREATE INDEX journal_by_run ON journal (scope, run, kind);
CREATE TABLE journal_links (
  entry INTEGER NOT NULL, record INTEGER NOT NULL, PRIMARY KEY (entry, record)) WITHOUT ROWID;

CREATE TABLE segments (
  id INTEGER PRIMARY KEY, scope TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
  version INTEGER NOT NULL, checksum INTEGER NOT NULL, data BLOB NOT NULL);
)";

bool is_blank(Database& database) {
  return database.integer(
             "SELECT (SELECT count(*) FROM sqlite_master) = 0"
             " AND (SELECT * FROM pragma_application_id) = 0") != 0;
}

void use_wal(Database& database) {
  Rows mode = database.query("PRAGMA journal_mode = WAL");
  if (!mode.next() || mode.bytes(0) != "wal") {
    throw Error(Fault::kStorage, database.path() + " is on a file system that cannot hold a WAL");
  }
}

void create_tables(Database& database) {
  use_wal(database);
  database.run("BEGIN IMMEDIATE");
  if (is_blank(database)) {  // Another process may have been quicker.
    database.run_script(std::string(kTables) +
                        "PRAGMA application_id = " + std::to_string(kApplicationId) +
                        "; PRAGMA user_version = " + std::to_string(kFormat));
  }
  database.run("COMMIT");
}

void require_known_format(Database& database) {
  const int64_t format = database.integer("PRAGMA user_version");
  if (database.integer("PRAGMA application_id") != kApplicationId || format < 1) {
    throw Error(Fault::kFormat, database.path() + " is not a ledger");
  }
  if (format > kFormat) {
    throw Error(Fault::kFormat, database.path() + " has format " + std::to_string(format) +
                                    ", newer than this version's " + std::to_string(kFormat) +
                                    ": upgrade rankledger");
  }
}

}  // namespace

void open_ledger(Database& database, bool durable) {
  database.while_busy(kWaitSeconds, [&] {
    database.run_script(
        "PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON;"
        "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -8192;"
        "PRAGMA journal_size_limit = 16777216; PRAGMA checkpoint_fullfsync = ON;");
    database.run_script("PRAGMA max_page_count = " + std::to_string(kMostPages));
    database.run_script(durable ? "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON"
                                : "PRAGMA synchronous = NORMAL");
    if (is_blank(database) && !database.read_only()) create_tables(database);
    require_known_format(database);
    if (!database.read_only()) use_wal(database);
    database.integer("SELECT count(*) FROM settings");  // opens the WAL
  });
  database.watch_commits();
}

}  // namespace rankledger
