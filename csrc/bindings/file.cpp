// The journal, and work on the file as a whole.
#include <pybind11/stl.h>

#include "bindings/arguments.h"
#include "bindings/module.h"
#include "bindings/results.h"
#include "store/upkeep.h"

namespace rankledger {
namespace {

int64_t append_journal(Session& session, py::handle run, std::string kind, std::string fields,
                       std::optional<std::string> content, py::handle entries) {
  const std::string name(text_of(run, "run", kMostNameBytes));
  const JournalRecord record{0, std::move(kind), std::move(fields), std::move(content),
                             ids_of(entries)};
  return writing(session, [&](File& file) { return file.journal.append(name, record); });
}

py::list read_journal(Session& session, py::handle run, const std::optional<std::string>& kind,
                      int64_t after, int64_t last) {
  const std::string name(text_of(run, "run", kMostNameBytes));
  py::list records;
  for (const JournalRecord& record :
       reading(session, [&](File& file) { return file.journal.read(name, kind, after, last); })) {
    records.append(py::make_tuple(record.id, to_python(record.kind), record.fields, record.content,
                                  record.entries));
  }
  return records;
}

py::dict describe_file(Session& session) {
  using namespace py::literals;
  const Summary summary =
      reading(session, [](File& file) { return summarise(file.database, file.store.scope()); });
  return py::dict(
      "format"_a = kFormat, "bytes"_a = summary.bytes, "sqlite"_a = sqlite3_libversion(),
      "scopes"_a = summary.scopes, "entries"_a = summary.entries, "pending"_a = summary.pending,
      "runs"_a = summary.runs, "kinds"_a = summary.kinds, "statuses"_a = summary.statuses);
}

}  // namespace

void bind_file(EngineClass& engine) {
  engine.def("append_journal", append_journal)
      .def("read_journal", read_journal)
      .def("info", describe_file);
  engine.def("link_journal", [](Session& session, int64_t record, py::handle entries) {
    writing(session,
            [record, ids = ids_of(entries)](File& file) { file.journal.link(record, ids); });
  });
  engine.def("erase_journal", [](Session& session, int64_t record) {
    writing(session, [&](File& file) { file.journal.erase(record); });
  });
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
