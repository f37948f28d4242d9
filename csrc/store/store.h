// One scope's entries and their revisions. The caller holds a transaction around every call.
#pragma once

#include <functional>

#include "entry.h"
#include "store/sqlite.h"

namespace rankledger {

struct Selection {
  std::optional<std::string> run;
  uint8_t kinds = kAllKinds;
  std::optional<Status> status;
  std::optional<bool> pinned;
};

// How far the file has come, in all scopes.
struct Marks {
  Id last_number = 0;
  Id last_reembedding = 0;
  int64_t pin_changes = 0;
  bool operator==(const Marks&) const = default;
};

class Store {
 public:
  Store(Database& database, std::string scope) : database_(database), scope_(std::move(scope)) {}

  // Gives `entry` its id and the full list of what it replaces.
  void write(Entry& entry, std::optional<Blob> origin);
  void retract(Id id, const std::string& reason);
  std::vector<Id> retract_source(const std::string& source, const std::string& reason);
  void resolve(Id id);
  void end(Id id, Status status, const std::optional<std::string>& reason);
  void set_pinned(Id id, bool pinned);
  // Erases the entries and what was derived from them. Ids that are purged already are skipped.
  void purge(const std::vector<Id>& ids);
  // Marks, for every open connection, that all vectors are gone.
  void note_reembedding();
  // The next number is at least `number`.
  void skip_to(Id number) { next_at_least_ = number; }

  Entry get(Id id);
  std::optional<Entry> find(Id id);
  std::vector<Entry> select(const Selection& selection);
  std::vector<Entry> history(Id id);
  std::vector<Id> ids(const std::optional<std::string>& run);
  // Oldest first. A negative `last` means all.
  std::vector<Id> active_ids(const Selection& selection, Id after, int64_t last);
  std::vector<std::string> runs();
  int64_t count();
  Id find_origin(Blob origin);
  std::string retraction_reason(Id id);
  // Throws unless `id` is an entry of the scope, or was one before a purge.
  void require_known(Id id);

  Marks marks();
  Id last_purge();
  void for_each_entry(Id after, Id before, const std::function<void(Entry&&)>& visit);
  std::vector<Change> changes(Id after);
  // What is wrong with the entries of any scope.
  std::vector<std::string> verify();

  [[nodiscard]] const std::string& scope() const { return scope_; }

 private:
  struct State {
    Kind kind;
    Status status;
  };
  State state_of(Id id);
  [[noreturn]] void fail_unknown(Id id);
  Entry read_entry(const Rows& row);
  Id next_number();
  void record(const Change& change);

  Database& database_;
  std::string scope_;
  Id next_at_least_ = 0;
};

}  // namespace rankledger
