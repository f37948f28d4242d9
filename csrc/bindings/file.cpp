// The journal, and work on the file as a whole.
#include <pybind11/stl.h>

#include "bindings/arguments.h"
#include "bindings/module.h"
#include "bindings/results.h"
#include "store/upkeep.h"

namespace rankledger {
namespace {

std::string run_of(py::handle run) { return std::string(text_of(run, "run", kMostNameBytes)); }

void drop_kind(File& file, const std::string& run, const std::string& kind) {
  for (const int64_t id : file.journal.ids({run, kind})) file.journal.erase(id);
}

int64_t append_journal(Session& session, py::handle run, std::string kind, std::string fields,
                       std::optional<std::string> content, py::handle entries, int64_t version,
                       bool replace) {
  const std::string name = run_of(run);
  const JournalRecord record{
      0, std::move(kind), std::move(fields), std::move(content), ids_of(entries), version};
  return writing(session, [&](File& file) {
    if (replace) drop_kind(file, name, record.kind);
    return file.journal.append(name, record);
  });
}

JournalRange range_of(py::handle run, std::optional<std::string> kind, int64_t after,
                      std::optional<int64_t> upto, std::optional<int64_t> last) {
  JournalRange range{.run = run_of(run), .kind = std::move(kind), .after = after};
  if (upto) range.upto = *upto;
  if (last) range.last = *last;
  return range;
}

py::list journal_rows(const std::vector<JournalRecord>& records) {
  py::list rows;
  for (const JournalRecord& record : records) {
    rows.append(py::make_tuple(record.id, to_python(record.kind), record.fields, record.content,
                               record.entries, record.version));
  }
  return rows;
}

void bind_journal(EngineClass& engine) {
  using Kind = std::optional<std::string>;
  using Bound = std::optional<int64_t>;
  engine.def("append_journal", append_journal);
  engine.def("journal_ids", [](Session& session, py::handle run, Kind kind, int64_t after,
                               Bound upto, Bound last) {
    const JournalRange range = range_of(run, std::move(kind), after, upto, last);
    return reading(session, [&](File& file) { return file.journal.ids(range); });
  });
  engine.def("latest_in_journal", [](Session& session, py::handle run, const std::string& kind) {
    const JournalRange range{.run = run_of(run), .kind = kind, .last = 1};
    return reading(session, [&](File& file) {
      const std::vector<int64_t> ids = file.journal.ids(range);
      return std::pair(file.store.last_purge(), ids.empty() ? 0 : ids.front());
    });
  });
  engine.def("read_journal", [](Session& session, py::handle run, Kind kind, int64_t after,
                                Bound upto, Bound last) {
    const JournalRange range = range_of(run, std::move(kind), after, upto, last);
    return journal_rows(
        reading(session, [&](File& file) { return file.journal.get(file.journal.ids(range)); }));
  });
  engine.def("get_journal", [](Session& session, const std::vector<int64_t>& ids) {
    return journal_rows(reading(session, [&](File& file) { return file.journal.get(ids); }));
  });
  engine.def("link_journal", [](Session& session, int64_t record, py::handle entries) {
    writing(session,
            [record, ids = ids_of(entries)](File& file) { file.journal.link(record, ids); });
  });
  engine.def("drop_journal", [](Session& session, py::handle run, const std::string& kind) {
    writing(session, [&kind, name = run_of(run)](File& file) { drop_kind(file, name, kind); });
  });
}

py::dict describe_file(Session& session) {
  using namespace py::literals;
  const Summary summary =
      reading(session, [](File& file) { return summarise(file.database, file.store.scope()); });
  return py::dict(
      "format"_a = kFormat, "bytes"_a = summary.bytes, "sqlite"_a = sqlite3_libversion(),
      "scopes"_a = summary.scopes, "entries"_a = summary.entries,
      "pending"_a = session.embedders().has_table() ? 0 : summary.pending, "runs"_a = summary.runs,
      "kinds"_a = summary.kinds, "statuses"_a = summary.statuses);
}

}  // namespace

void bind_file(EngineClass& engine) {
  bind_journal(engine);
  engine.def("info", describe_file);
  engine.def("check", [](Session& session) {
    py::list problems;
    for (const auto& problem : without_gil([&] { return check(session); })) {
      problems.append(to_python(problem));
    }
    return problems;
  });
  engine.def("backup", [](Session& session, const std::string& target) {
    const std::string source =
        reading(session, [](File& file) { return file.database.real_path(); });
    without_gil([&] { copy_file(source, target); });
  });
}

}  // namespace rankledger
