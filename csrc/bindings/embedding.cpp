// Static tables, the embedder of a ledger, and the vectors that its entries need.
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "bindings/arguments.h"
#include "bindings/matrix.h"
#include "bindings/module.h"
#include "bindings/results.h"
#include "error.h"

namespace rankledger {
namespace {

std::shared_ptr<Table> unpack_table(const py::buffer& packed) {
  const py::buffer_info bytes = packed.request();
  return std::make_shared<Table>(
      Table::unpack({static_cast<const char*>(bytes.ptr), static_cast<size_t>(bytes.size)}));
}

py::object embed_texts(const Table& table, const py::sequence& given) {
  const py::tuple held(given);  // so that no other thread can free a text
  std::vector<std::string_view> texts;
  for (const py::handle text : held) texts.push_back(text_of(text, "text", kMostTextBytes));
  const auto [array, values] = new_matrix(texts.size(), table.dim());
  without_gil([&, rows = values, dim = table.dim()] {
    for (size_t i = 0; i < texts.size(); ++i) table.embed(texts[i], rows.subspan(i * dim, dim));
  });
  return array;
}

Embedder make_embedder(std::string record, size_t dim, Family family, std::shared_ptr<Table> table,
                       std::shared_ptr<Table> words) {
  if (table && table->dim() != dim) throw Error(Fault::kEmbedder, "the table has another width");
  return {std::move(record), dim, family, std::move(table), std::move(words)};
}

py::list list_pending(Session& session, const Filter* filter, size_t passages) {
  py::list entries;
  for (const PendingEntry& entry :
       without_gil([&] { return pending(session, filter, passages); })) {
    entries.append(py::make_tuple(entry.id, entry.passages));
  }
  return entries;
}

void store_vectors(Session& session, const std::vector<std::pair<Id, size_t>>& counts,
                   py::handle vectors) {
  size_t rows = 0;
  for (const auto& [id, count] : counts) rows += count;
  const Matrix matrix(vectors, "vectors", rows, session.dim());
  without_gil([&] {
    set_vectors(session, counts,
                [&](size_t row, std::span<float> out) { matrix.read_unit(row, out); });
  });
}

// (spans, vectors, whether `write` was given the vector), or None while it has none.
py::object vectors_to_python(Session& session, py::handle id) {
  const auto found = without_gil([&session, id = id_of(id)] { return vectors_of(session, id); });
  if (!found) return py::none();
  py::list spans;
  for (const Span span : found->spans) spans.append(py::make_tuple(span.begin, span.end));
  const auto [array, values] = new_matrix(spans.size(), found->values.size() / spans.size());
  std::ranges::copy(found->values, values.begin());
  return py::make_tuple(spans, array, found->given);
}

void bind_table(py::module_& module) {
  py::class_<Table, std::shared_ptr<Table>>(module, "Table")
      .def(py::init(&unpack_table))
      .def_property_readonly("dim", &Table::dim)
      .def("embed", embed_texts)
      .def("pieces", [](const Table& table, py::handle text) {
        const std::span<const Piece> pieces =
            table.pieces_of(text_of(text, "text", kMostTextBytes));
        return std::vector(pieces.begin(), pieces.end());
      });
}

}  // namespace

void bind_embedding(py::module_& module, EngineClass& engine) {
  using Released = py::call_guard<ReleasedGil>;
  bind_table(module);
  py::native_enum<Family>(module, "Family", "enum.Enum")
      .value("TABLE", Family::kTable)
      .value("MINILM", Family::kMiniLM)
      .value("OTHER", Family::kOther)
      .finalize();
  py::class_<Embedder>(module, "Embedder").def(py::init(&make_embedder));
  engine.def("record_embedder", record_embedder, Released())
      .def("accept_embedders", accept_embedders, Released())
      .def("replace_embedder", replace_embedder, Released())
      .def("give_way", give_way, Released())
      .def("dim", &Session::dim)
      .def("has_table", [](Session& session) { return session.embedders().has_table(); })
      .def("pending", list_pending)
      .def("set_vectors", store_vectors)
      .def("vectors", vectors_to_python);
  engine.def("count_pending", [](Session& session, const Filter* filter) {
    return without_gil([&] { return count_pending(session, filter); });
  });
  engine.def("embedder", [](Session& session) {
    const auto recorded = reading(session, [](File& file) { return file.derived.embedder(); });
    return recorded ? to_python(recorded->description) : py::none();
  });
}

}  // namespace rankledger
