// Transcripts and step records: JSON that the harness writes and only a purge changes.
#pragma once

#include "entry.h"
#include "store/sqlite.h"

namespace rankledger {

struct JournalRecord {
  int64_t id = 0;
  std::string kind;
  std::string fields;
  std::optional<std::string> content;  // erased with any of `entries`
  std::vector<Id> entries;
};

class Journal {
 public:
  Journal(Database& database, std::string scope) : database_(database), scope_(std::move(scope)) {}

  int64_t append(const std::string& run, const JournalRecord& record);
  // Ties a record to more entries.
  void link(int64_t record, const std::vector<Id>& entries);
  // Oldest first. A negative `last` means all.
  std::vector<JournalRecord> read(const std::string& run, const std::optional<std::string>& kind,
                                  int64_t after, int64_t last);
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
