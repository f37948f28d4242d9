#include "store/journal.h"

#include <algorithm>

#include "hash.h"
#include "store/id_list.h"

#define RECORD_COLUMNS "id, kind, fields, content, entries, checksum, version, run"

namespace rankledger {
namespace {

// Half for the fields and half for the content, which a purge may erase.
int64_t checksum_of(std::string_view fields, int64_t version, std::string_view content) {
  return static_cast<int64_t>(hash_bytes(content) << 32 | hash_bytes(fields, version - 1) >> 32);
}

bool is_sound(const Rows& row) {
  const int64_t difference =
      checksum_of(row.bytes(2), row.integer(6), row.bytes(3)) ^ row.integer(5);
  return row.is_null(3) ? static_cast<uint32_t>(difference) == 0 : difference == 0;
}

}  // namespace

int64_t Journal::append(const std::string& run, const JournalRecord& record) {
  database_.run("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", scope_, run,
                record.kind, encode_ids(record.entries),
                checksum_of(record.fields, record.version,
                            record.content ? *record.content : std::string_view()),
                record.fields, record.content, record.version);
  const int64_t id = sqlite3_last_insert_rowid(database_.handle());
  erase_with(id, record.entries);
  return id;
}

void Journal::link(int64_t record, const std::vector<Id>& entries) {
  std::vector<Id> all;
  {
    Rows row =
        database_.query("SELECT entries FROM journal WHERE id = ? AND scope = ?", record, scope_);
    if (!row.next()) return;  // Its run was purged.
    all = decode_ids(row.bytes(0));
  }
  for (const Id entry : entries) {
    if (std::ranges::find(all, entry) == all.end()) all.push_back(entry);
  }
  database_.run("UPDATE journal SET entries = ? WHERE id = ?", encode_ids(all), record);
  erase_with(record, entries);
}

void Journal::erase_with(int64_t record, const std::vector<Id>& entries) {
  for (const Id entry : entries) {
    database_.run("INSERT OR IGNORE INTO journal_links VALUES (?, ?)", entry, record);
    // Another process may have purged the entry since the caller read it.
    if (database_.integer("SELECT 1 FROM entries WHERE id = ?", entry) == 0) erase_content({entry});
  }
}

std::vector<int64_t> Journal::ids(const JournalRange& range) {
#define IDS(kind)                                                                       \
  "SELECT id FROM journal INDEXED BY journal_by_run WHERE scope = ?1 AND run = ?2" kind \
  " AND id > ?4 AND id <= ?5 ORDER BY id DESC LIMIT ?6"
  const char* sql = range.kind ? IDS(" AND kind = ?3") : IDS("");
#undef IDS
  std::vector<int64_t> ids =
      database_.query(sql, scope_, range.run, range.kind, range.after, range.upto, range.last)
          .integers();
  std::ranges::reverse(ids);
  return ids;
}

std::vector<JournalRecord> Journal::get(const std::vector<int64_t>& ids) {
  std::vector<JournalRecord> records;
  for (const int64_t id : ids) {
    Rows row = database_.query("SELECT " RECORD_COLUMNS " FROM journal WHERE id = ? AND scope = ?",
                               id, scope_);
    if (!row.next()) continue;
    if (!is_sound(row)) {
      database_.fail_damaged("the transcript of run '" + std::string(row.bytes(7)) + "'");
    }
    records.push_back({id, std::string(row.bytes(1)), std::string(row.bytes(2)),
                       row.optional_text(3), decode_ids(row.bytes(4)), row.integer(6)});
  }
  return records;
}

std::vector<std::string> Journal::runs(const std::string& kind) {
  // From each name straight to the next, whatever the number of records between them.
  return database_
      .query(
          "WITH RECURSIVE names (name) AS (SELECT min(run) FROM journal WHERE scope = ?1 UNION ALL"
          "  SELECT (SELECT min(run) FROM journal WHERE scope = ?1 AND run > name)"
          "  FROM names WHERE name IS NOT NULL)"
          " SELECT name FROM names"
          " WHERE EXISTS (SELECT 1 FROM journal WHERE scope = ?1 AND run = name AND kind = ?2)",
          scope_, kind)
      .texts();
}

void Journal::erase(int64_t record) {
  std::vector<Id> entries;
  {
    Rows row =
        database_.query("SELECT entries FROM journal WHERE id = ? AND scope = ?", record, scope_);
    if (!row.next()) return;
    entries = decode_ids(row.bytes(0));
  }
  for (const Id entry : entries) {
    database_.run("DELETE FROM journal_links WHERE entry = ? AND record = ?", entry, record);
  }
  database_.run("DELETE FROM journal WHERE id = ?", record);
}

void Journal::erase_content(const std::vector<Id>& entries) {
  for (const Id entry : entries) {
    database_.run(
        "UPDATE journal SET content = NULL"
        " WHERE id IN (SELECT record FROM journal_links WHERE entry = ?)",
        entry);
    database_.run("DELETE FROM journal_links WHERE entry = ?", entry);
  }
}

void Journal::erase_run(const std::optional<std::string>& run) {
  if (run) {
    database_.run("DELETE FROM journal WHERE scope = ? AND run = ?", scope_, run);
  } else {
    database_.run("DELETE FROM journal WHERE scope = ?", scope_);
  }
}

std::vector<std::string> Journal::verify() {
  std::vector<std::string> problems;
  for (Rows rows = database_.query("SELECT " RECORD_COLUMNS " FROM journal"); rows.next();) {
    if (!is_sound(rows)) {
      problems.push_back("transcript record " + std::to_string(rows.integer(0)) +
                         " does not match its checksum");
    }
  }
  return problems;
}

}  // namespace rankledger
