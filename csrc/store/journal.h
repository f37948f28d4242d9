// Transcripts and step records: JSON that the harness writes and only a purge changes.
#pragma once

#include <limits>

#include "entry.h"
#include "store/sqlite.h"

namespace rankledger {

struct JournalRecord {
  int64_t id = 0;
  std::string kind;
  std::string fields;
  std::optional<std::string> content;  // erased with any of `entries`
  std::vector<Id> entries;
  int64_t version = 1;  // of the layout of `fields` and `content`, which the writer chooses
};

// A run's records of one kind, or of all, with ids in (after, upto].
struct JournalRange {
  std::string run;
  std::optional<std::string> kind;
  int64_t after = 0;
  int64_t upto = std::numeric_limits<int64_t>::max();
  int64_t last = -1;  // keeps only the newest; negative for all
};

class Journal {
 public:
  Journal(Database& database, std::string scope) : database_(database), scope_(std::move(scope)) {}

  int64_t append(const std::string& run, const JournalRecord& record);
  // Ties a record to more entries.
  void link(int64_t record, const std::vector<Id>& entries);
  // Oldest first.
  std::vector<int64_t> ids(const JournalRange& range);
  // Skips the ids that have no record.
  std::vector<JournalRecord> get(const std::vector<int64_t>& ids);
  // The runs that have a record of this kind, by name.
  std::vector<std::string> runs(const std::string& kind);
  void erase(int64_t record);
  void erase_content(const std::vector<Id>& entries);
  // With no run, all of the scope's.
  void erase_run(const std::optional<std::string>& run);
  // What is wrong with the records of any scope.
  std::vector<std::string> verify();

 private:
  void erase_with(int64_t record, const std::vector<Id>& entries);

  Database& database_;
  std::string scope_;
};

}  // namespace rankledger
