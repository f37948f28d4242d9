#include "store/store.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "error.h"
#include "hash.h"
#include "store/id_list.h"

#define ENTRY_COLUMNS                                                                           \
  "id, kind, status, pinned, step, run, agent, key, source, time, supersedes, checksum, meta, " \
  "text"

#define CHANGE_COLUMNS "number, entry, scope, status, reason, checksum"

#define LAST_NUMBER                                                                              \
  "max(coalesce((SELECT max(id) FROM entries), 0), coalesce((SELECT max(number) FROM changes), " \
  "0))"

namespace rankledger {
namespace {

constexpr uint8_t kOpenKinds =
    1 << static_cast<int>(Kind::kCommitment) | 1 << static_cast<int>(Kind::kQuestion);

// Covers all but the status, whose names no small damage turns into each other. SQLite itself
// does not notice a damaged value.
int64_t checksum_of(const Entry& entry, std::string_view scope) {
  uint64_t sum = hash_bytes(entry.text, hash_bytes(scope, entry.id));
  sum = hash_bytes(name_of(entry.kind), sum);
  sum = hash_step(sum, std::bit_cast<uint64_t>(entry.time + 0.0));  // SQLite reads -0.0 as 0.0
  sum = hash_step(hash_step(sum, entry.step ? 1 : 0), entry.step.value_or(0));
  for (const auto* text : {&entry.run, &entry.agent, &entry.key, &entry.source, &entry.meta}) {
    sum = *text ? hash_bytes(**text, sum) : hash_step(sum, 0);
  }
  for (const Id id : entry.supersedes) sum = hash_step(sum, id);
  return static_cast<int64_t>(entry.pinned ? ~sum : sum);
}

// Half for the reason, which a purge may erase, and half for the rest.
int64_t checksum_of(Id number, Id entry, std::string_view scope, std::string_view status,
                    std::string_view reason) {
  const uint64_t rest =
      hash_bytes(scope, hash_bytes(status, hash_step(hash_step(0, number), entry)));
  return static_cast<int64_t>(hash_bytes(reason) << 32 | rest >> 32);
}

bool is_sound_change(const Rows& row) {
  const int64_t difference =
      checksum_of(row.integer(0), row.integer(1), row.bytes(2), row.bytes(3), row.bytes(4)) ^
      row.integer(5);
  return row.is_null(4) ? static_cast<uint32_t>(difference) == 0 : difference == 0;
}

std::string name_of_change(const Rows& row) {
  return "change " + std::to_string(row.integer(0)) + " of entry " + std::to_string(row.integer(1));
}

std::optional<Entry> parse_entry(const Rows& row, std::string_view scope) {
  const auto kind = named<Kind>(kKindNames, row.bytes(1));
  const auto status = named<Status>(kStatusNames, row.bytes(2));
  if (!kind || !status) return std::nullopt;
  Entry entry{.id = row.integer(0),
              .text = std::string(row.bytes(13)),
              .kind = *kind,
              .status = *status,
              .pinned = row.integer(3) != 0,
              .time = row.real(9),
              .step = row.is_null(4) ? std::nullopt : std::optional(row.integer(4)),
              .run = row.optional_text(5),
              .agent = row.optional_text(6),
              .key = row.optional_text(7),
              .source = row.optional_text(8),
              .meta = row.optional_text(12),
              .supersedes = decode_ids(row.bytes(10))};
  if (checksum_of(entry, scope) != row.integer(11)) return std::nullopt;
  return entry;
}

std::vector<Id> first_column(Rows rows) {
  std::vector<Id> ids;
  while (rows.next()) ids.push_back(rows.integer(0));
  return ids;
}

// For `NOT instr(?, kind)`, which lets a damaged kind through to the checksum.
std::string other_names(uint8_t kinds) {
  std::string names;
  for (size_t i = 0; i < kKindNames.size(); ++i) {
    if ((kinds >> i & 1) == 0) names += kKindNames[i];
  }
  return names;
}

}  // namespace

void Store::write(Entry& entry, std::optional<Blob> origin) {
  auto& replaced = entry.supersedes;
  if (entry.key) {
    const Id last = database_.integer("SELECT max(id) FROM entries WHERE scope = ? AND key = ?",
                                      scope_, entry.key);
    if (last != 0) replaced.push_back(last);
  }
  std::ranges::sort(replaced);
  replaced.erase(std::unique(replaced.begin(), replaced.end()), replaced.end());
  for (const Id id : replaced) state_of(id);

  entry.id = next_number();
  database_.run("INSERT INTO entries (" ENTRY_COLUMNS
                ", scope, origin) VALUES (?, ?, 'active', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                entry.id, name_of(entry.kind), entry.pinned ? 1 : 0, entry.step, entry.run,
                entry.agent, entry.key, entry.source, entry.time, encode_ids(replaced),
                checksum_of(entry, scope_), entry.meta, entry.text, scope_, origin);
  for (const Id id : replaced) record({entry.id, id, Status::kSuperseded, std::nullopt});
}

void Store::record(const Change& change) {
  const std::string_view status = name_of(change.status);
  database_.run(
      "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", change.number, change.entry, scope_, status,
      change.reason,
      checksum_of(change.number, change.entry, scope_, status, change.reason.value_or("")));
  // A successor does not undo a retraction or a resolution; it only joins the history.
  database_.run(
      "UPDATE entries SET status = ?2 WHERE id = ?1 AND (status = 'active' OR ?2 != 'superseded')",
      change.entry, status);
}

void Store::end(Id id, Status status, const std::optional<std::string>& reason) {
  state_of(id);
  record({next_number(), id, status, reason});
}

void Store::retract(Id id, const std::string& reason) {
  if (state_of(id).status != Status::kRetracted || retraction_reason(id) != reason) {
    end(id, Status::kRetracted, reason);
  }
}

std::vector<Id> Store::retract_source(const std::string& source, const std::string& reason) {
  std::vector<Id> retracted = first_column(database_.query(
      "SELECT id FROM entries WHERE scope = ? AND source = ? AND status != 'retracted' ORDER BY id",
      scope_, source));
  for (const Id id : retracted) end(id, Status::kRetracted, reason);
  return retracted;
}

void Store::resolve(Id id) {
  const State state = state_of(id);
  if (state.kind != Kind::kCommitment && state.kind != Kind::kQuestion) {
    throw Error(Fault::kInput, "only a question or a commitment can be resolved, and entry " +
                                   std::to_string(id) + " is of kind " +
                                   std::string(name_of(state.kind)));
  }
  if (state.status == Status::kResolved) return;
  if (state.status != Status::kActive) {
    throw Error(Fault::kInput, "entry " + std::to_string(id) + " cannot be resolved: it is " +
                                   std::string(name_of(state.status)));
  }
  end(id, Status::kResolved, std::nullopt);
}

void Store::set_pinned(Id id, bool pinned) {
  state_of(id);
  database_.run(
      "UPDATE entries SET pinned = ?1, checksum = ~checksum WHERE id = ?2 AND pinned != ?1",
      pinned ? 1 : 0, id);
  database_.run(
      "INSERT INTO settings VALUES ('pin_changes', 1)"
      " ON CONFLICT (name) DO UPDATE SET value = value + 1");
}

void Store::purge(const std::vector<Id>& ids) {
  const Id number = next_number();
  for (const Id id : ids) {
    database_.run("DELETE FROM entries WHERE id = ? AND scope = ?", id, scope_);
    if (sqlite3_changes(database_.handle()) == 0) continue;
    database_.run("DELETE FROM vectors WHERE entry = ?", id);
    database_.run("DELETE FROM segments WHERE scope = ? AND ? BETWEEN first AND last", scope_, id);
    database_.run("UPDATE changes SET reason = NULL WHERE entry = ?", id);
    record({number, id, Status::kPurged, std::nullopt});
  }
}

void Store::note_reembedding() {
  const Id number = next_number();
  database_.run("INSERT INTO changes VALUES (?, 0, NULL, 'reembedded', NULL, ?)", number,
                checksum_of(number, 0, "", "reembedded", ""));
}

Marks Store::marks() {
  Rows row = database_.query("SELECT " LAST_NUMBER
                             ", (SELECT max(number) FROM changes WHERE entry = 0),"
                             " (SELECT value FROM settings WHERE name = 'pin_changes')");
  row.next();
  return {row.integer(0), row.integer(1), row.integer(2)};
}

Id Store::last_purge() {
  return database_.integer("SELECT max(number) FROM changes WHERE scope = ? AND status = 'purged'",
                           scope_);
}

Id Store::next_number() {
  return std::max(database_.integer("SELECT " LAST_NUMBER) + 1, std::exchange(next_at_least_, 0));
}

Entry Store::read_entry(const Rows& row) {
  std::optional<Entry> entry = parse_entry(row, scope_);
  if (!entry) database_.fail_damaged("entry " + std::to_string(row.integer(0)));
  return std::move(*entry);
}

std::optional<Entry> Store::find(Id id) {
  Rows row = database_.query("SELECT " ENTRY_COLUMNS " FROM entries WHERE id = ? AND scope = ?", id,
                             scope_);
  if (!row.next()) return std::nullopt;
  return read_entry(row);
}

void Store::fail_unknown(Id id) {
  if (database_.integer(
          "SELECT 1 FROM entries INDEXED BY entries_by_scope WHERE scope = ? AND id = ?", scope_,
          id) != 0) {
    database_.fail_damaged("entry " + std::to_string(id) + " is missing");
  }
  throw Error(Fault::kUnknownEntry,
              "there is no entry " + std::to_string(id) + " in scope '" + scope_ + "'");
}

Entry Store::get(Id id) {
  std::optional<Entry> entry = find(id);
  if (!entry) fail_unknown(id);
  return std::move(*entry);
}

Store::State Store::state_of(Id id) {
  Rows row =
      database_.query("SELECT kind, status FROM entries WHERE id = ? AND scope = ?", id, scope_);
  if (!row.next()) fail_unknown(id);
  const auto kind = named<Kind>(kKindNames, row.bytes(0));
  const auto status = named<Status>(kStatusNames, row.bytes(1));
  if (!kind || !status) database_.fail_damaged("entry " + std::to_string(id));
  return {*kind, *status};
}

void Store::require_known(Id id) {
  if (database_.integer("SELECT 1 FROM changes WHERE entry = ? AND scope = ?", id, scope_) == 0) {
    state_of(id);
  }
}

std::vector<Entry> Store::select(const Selection& selection) {
  // The harness asks for pins and open items, which have small indexes of their own.
#define SELECTED(index, condition)                                                        \
  "SELECT " ENTRY_COLUMNS " FROM entries INDEXED BY " index " WHERE scope = ?1" condition \
  " AND (?2 IS NULL OR run = ?2) AND (?3 IS NULL OR status = ?3)"                         \
  " AND (?4 IS NULL OR pinned = ?4) AND NOT instr(?5, kind) ORDER BY id"
  const char* sql = SELECTED("entries_by_scope", "");
  if (selection.pinned.value_or(false)) {
    sql = SELECTED("entries_pinned", " AND pinned");
  } else if (selection.status == Status::kActive && (selection.kinds & ~kOpenKinds) == 0) {
    sql = SELECTED("entries_open", " AND status = 'active' AND kind IN ('commitment', 'question')");
  }
#undef SELECTED
  const std::string kinds = other_names(selection.kinds);
  std::optional<std::string_view> status;
  if (selection.status) status = name_of(*selection.status);
  const std::optional<int> pinned = selection.pinned;
  std::vector<Entry> entries;
  for (Rows rows = database_.query(sql, scope_, selection.run, status, pinned, kinds);
       rows.next();) {
    entries.push_back(read_entry(rows));
  }
  return entries;
}

std::vector<Entry> Store::history(Id id) {
  state_of(id);
  // The links of a purged entry stay, so a chain holds together without it.
  std::set<Id> chain = {id};
  for (std::vector<Id> open = {id}; !open.empty();) {
    const Id link = open.back();
    open.pop_back();
    for (Rows rows =
             database_.query("SELECT " CHANGE_COLUMNS " FROM changes WHERE entry = ?1 UNION ALL "
                             "SELECT " CHANGE_COLUMNS " FROM changes WHERE number = ?1",
                             link);
         rows.next();) {
      if (!is_sound_change(rows)) database_.fail_damaged(name_of_change(rows));
      if (rows.bytes(3) != name_of(Status::kSuperseded)) continue;
      for (const Id linked : {rows.integer(0), rows.integer(1)}) {
        if (chain.insert(linked).second) open.push_back(linked);
      }
    }
  }
  std::vector<Entry> entries;
  for (const Id link : chain) {
    if (auto entry = find(link)) entries.push_back(std::move(*entry));
  }
  return entries;
}

std::vector<Id> Store::ids(const std::optional<std::string>& run) {
  return first_column(database_.query(
      "SELECT id FROM entries WHERE scope = ?1 AND (?2 IS NULL OR run = ?2)", scope_, run));
}

std::vector<Id> Store::active_ids(const Selection& selection, Id after, int64_t last) {
  const std::string kinds = other_names(selection.kinds);
  std::vector<Id> ids = first_column(database_.query(
      "SELECT id FROM entries WHERE scope = ?1 AND id > ?2 AND status = 'active'"
      " AND (?3 IS NULL OR run = ?3) AND NOT instr(?4, kind) ORDER BY id DESC LIMIT ?5",
      scope_, after, selection.run, kinds, last));
  std::ranges::reverse(ids);
  return ids;
}

std::vector<std::string> Store::runs() {
  std::vector<std::string> names;
  for (Rows rows = database_.query(
           "SELECT run FROM (SELECT run, min(id) AS first FROM entries"
           "  WHERE scope = ?1 AND run IS NOT NULL GROUP BY run"
           "  UNION ALL SELECT run, (1 << 62) + min(id) FROM journal WHERE scope = ?1 GROUP BY run)"
           " GROUP BY run ORDER BY min(first)",
           scope_);
       rows.next();) {
    names.emplace_back(rows.bytes(0));
  }
  return names;
}

int64_t Store::count() {
  return database_.integer("SELECT count(*) FROM entries WHERE scope = ?", scope_);
}

Id Store::find_origin(Blob origin) {
  return database_.integer("SELECT id FROM entries WHERE scope = ? AND origin = ?", scope_, origin);
}

std::string Store::retraction_reason(Id id) {
  Rows row = database_.query("SELECT " CHANGE_COLUMNS
                             " FROM changes"
                             " WHERE entry = ? AND status = 'retracted' ORDER BY number DESC",
                             id);
  if (!row.next()) return "";
  if (!is_sound_change(row)) database_.fail_damaged(name_of_change(row));
  return std::string(row.bytes(4));
}

void Store::for_each_entry(Id after, Id before, const std::function<void(Entry&&)>& visit) {
  for (Rows rows = database_.query("SELECT " ENTRY_COLUMNS " FROM entries"
                                   " WHERE scope = ? AND id > ? AND id < ? ORDER BY id",
                                   scope_, after, before);
       rows.next();) {
    visit(read_entry(rows));
  }
}

std::vector<Change> Store::changes(Id after) {
  std::vector<Change> changes;
  // Every scope's, since the damage may be in the scope's name.
  for (Rows rows = database_.query("SELECT " CHANGE_COLUMNS " FROM changes"
                                   " WHERE number > ? ORDER BY number, entry",
                                   after);
       rows.next();) {
    if (!is_sound_change(rows)) database_.fail_damaged(name_of_change(rows));
    const auto status = named<Status>(kStatusNames, rows.bytes(3));
    if (status && rows.bytes(2) == scope_) {
      changes.push_back({rows.integer(0), rows.integer(1), *status, rows.optional_text(4)});
    }
  }
  return changes;
}

std::vector<std::string> Store::verify() {
  std::vector<std::string> problems;
  for (Rows rows = database_.query(
           "SELECT " ENTRY_COLUMNS ", scope, coalesce("
           " (SELECT status FROM changes WHERE entry = id"
           "  ORDER BY status = 'superseded', number DESC), 'active') FROM entries");
       rows.next();) {
    const std::string entry = "entry " + std::to_string(rows.integer(0));
    if (!parse_entry(rows, rows.bytes(14))) {
      problems.push_back(entry + " does not match its checksum; purge it to use the rest");
    } else if (rows.bytes(2) != rows.bytes(15)) {
      problems.push_back(entry + " has another status than its recorded changes give it");
    }
  }
  for (Rows rows = database_.query("SELECT " CHANGE_COLUMNS " FROM changes"); rows.next();) {
    if (!is_sound_change(rows))
      problems.push_back(name_of_change(rows) + " does not match its checksum");
  }
  return problems;
}

}  // namespace rankledger
