#include "store/journal.h"

#include <algorithm>

#include "hash.h"
#include "store/id_list.h"

#define RECORD_COLUMNS "id, kind, fields, content, entries, checksum"

namespace rankledger {
namespace {

// Half for the fields and half for the content, which a purge may erase.
int64_t checksum_of(std::string_view fields, std::string_view content) {
  return static_cast<int64_t>(hash_bytes(content) << 32 | hash_bytes(fields) >> 32);
}

bool is_sound(const Rows& row) {
  const int64_t difference = checksum_of(row.bytes(2), row.bytes(3)) ^ row.integer(5);
  return row.is_null(3) ? static_cast<uint32_t>(difference) == 0 : difference == 0;
}

}  // namespace

int64_t Journal::append(const std::string& run, const JournalRecord& record) {
  database_.run("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", scope_, run, record.kind,
                encode_ids(record.entries),
                checksum_of(record.fields, record.content ? *record.content : std::string_view()),
                record.fields, record.content);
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

std::vector<JournalRecord> Journal::read(const std::string& run,
                                         const std::optional<std::string>& kind, int64_t after,
                                         int64_t last) {
  const char* of_kind = "SELECT " RECORD_COLUMNS
                        " FROM journal WHERE scope = ? AND run = ? AND kind = ? AND id > ?"
                        " ORDER BY id DESC LIMIT ?";
  const char* of_all = "SELECT " RECORD_COLUMNS
                       " FROM journal NOT INDEXED WHERE scope = ?1 AND run = ?2 AND id > ?4"
                       " ORDER BY id DESC LIMIT ?5";
  std::vector<JournalRecord> records;
  for (Rows rows = database_.query(kind ? of_kind : of_all, scope_, run, kind, after, last);
       rows.next();) {
    if (!is_sound(rows)) database_.fail_damaged("the transcript of run '" + run + "'");
    records.push_back({rows.integer(0), std::string(rows.bytes(1)), std::string(rows.bytes(2)),
                       rows.optional_text(3), decode_ids(rows.bytes(4))});
  }
  std::ranges::reverse(records);
  return records;
}

void Journal::erase(int64_t record) {
  database_.run("DELETE FROM journal WHERE id = ? AND scope = ?", record, scope_);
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
  database_.run("DELETE FROM journal WHERE scope = ?1 AND (?2 IS NULL OR run = ?2)", scope_, run);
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
