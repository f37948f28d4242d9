// Functions that need no ledger: text, arrays, and the kernels as tests and benchmarks see them.
#include <pybind11/stl.h>

#include <chrono>
#include <random>

#include "bindings/arguments.h"
#include "bindings/matrix.h"
#include "bindings/module.h"
#include "bindings/results.h"
#include "error.h"
#include "rank/stopwatch.h"
#include "text/echoes.h"
#include "text/needles.h"
#include "text/token_estimate.h"

namespace rankledger {
namespace {

py::tuple feature_names() {
  py::list names;
  for (const Feature& feature : kFeatures) names.append(feature.name);
  for (const std::string_view name : kAdjustmentNames) names.append(name);
  return {names};
}

py::tuple feature_weights() {
  py::list weights;
  for (const Feature& feature : kFeatures) weights.append(feature.weight);
  return {weights};
}

py::object unit_vectors(py::handle array, size_t rows, size_t dim) {
  const Matrix matrix(array, "its result", rows, dim);
  const auto [units, values] = new_matrix(rows, dim);
  for (size_t row = 0; row < rows; ++row) matrix.read_unit(row, values.subspan(row * dim, dim));
  return units;
}

py::list passages(py::handle text) {
  const std::string_view whole = text_of(text, "text", kMostTextBytes);
  py::list parts;
  for (const Span span : passages_of(whole)) {
    parts.append(to_python(whole.substr(span.begin, span.end - span.begin)));
  }
  return parts;
}

std::vector<Term> terms(py::handle text) {
  std::vector<Term> found;
  append_terms(text_of(text, "text", kMostTextBytes), found);
  return found;
}

// It reads the string as Python holds it, which may have lone surrogates.
py::list needles_in(const Needles& needles, const py::str& text) {
  PyObject* const held = text.ptr();
  const auto size = static_cast<size_t>(PyUnicode_GET_LENGTH(held));
  const auto found_in = [&](const auto* start) { return needles.found_in(std::span(start, size)); };
  uint64_t found = 0;
  switch (PyUnicode_KIND(held)) {
    case PyUnicode_1BYTE_KIND:
      found = found_in(PyUnicode_1BYTE_DATA(held));
      break;
    case PyUnicode_2BYTE_KIND:
      found = found_in(PyUnicode_2BYTE_DATA(held));
      break;
    default:
      found = found_in(PyUnicode_4BYTE_DATA(held));
  }
  py::list places;
  for (; found != 0; found &= found - 1) places.append(std::countr_zero(found));
  return places;
}

// The bytes that one scan of random codes reads, and its median time in seconds.
std::pair<size_t, double> time_scan(size_t rows, size_t dim) {
  constexpr size_t kRounds = 21;
  constexpr size_t kDistinctRows = 997;
  std::mt19937 random(std::random_device{}());
  std::normal_distribution<float> normal;
  std::vector<std::vector<float>> units(kDistinctRows, std::vector<float>(dim));
  for (std::vector<float>& unit : units) {
    for (float& value : unit) value = normal(random);
    normalise(unit);
  }
  Vectors vectors(dim);
  vectors.grow(rows);
  for (Row row = 0; row < rows; ++row) vectors.set(row, units[row % kDistinctRows]);
  vectors.encode();

  const size_t blocks = (rows + kBlockRows - 1) / kBlockRows;
  std::vector<int16_t> cosines(blocks * kBlockRows);
  const std::vector<int16_t> priors(cosines.size());
  std::vector<int16_t> peaks(blocks * kBlockGroups);
  std::array<double, kRounds> seconds{};
  Probe probe;
  for (size_t round = 0; round < kRounds; ++round) {
    vectors.prepare(units[round], {}, probe);
    const auto start = std::chrono::steady_clock::now();
    vectors.scan(probe, 0, cosines.size(), priors.data(), cosines.data(), peaks.data());
    seconds[round] =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  const size_t block_bytes = probe.planes.size() * kPlaneBytes + 2 * kBlockRows * sizeof(int16_t);
  return {blocks * block_bytes, seconds[kRounds / 2]};
}

// The seconds that this thread's recalls have spent in each stage since the last call.
std::vector<std::pair<std::string_view, double>> time_stages(bool go_on) {
  lap(Stage::kOutside);
  std::vector<std::pair<std::string_view, double>> stages;
  for (const Stopwatch::Clock::duration spent : stopwatch.spent) {
    stages.emplace_back(kStageNames[stages.size()], std::chrono::duration<double>(spent).count());
  }
  stopwatch = {};
  Stopwatch::is_on = go_on;
  return stages;
}

}  // namespace

void bind_tools(py::module_& module) {
  module.attr("FEATURES") = feature_names();
  module.attr("WEIGHTS") = feature_weights();
  module.attr("MAX_DIM") = kMaxDim;
  module.def("unit_vectors", unit_vectors)
      .def("split_passages", passages)
      .def("terms", terms)
      .def("may_echo", [](std::string_view reply, const std::vector<std::string_view>& passages,
                          size_t least_words) { return may_echo(reply, passages, least_words); })
      .def("estimate_tokens", estimate_tokens)
      .def("time_stages", time_stages)
      .def("time_scan", time_scan);
  py::class_<Needles>(module, "Needles")
      .def(py::init<std::vector<std::string>>())
      .def("found_in", needles_in);
  module.def("address_read", [](py::handle array, size_t rows, size_t dim) {
    return reinterpret_cast<uintptr_t>(Matrix(array, "array", rows, dim).address());
  });
  module.def("kernel", [] { return kernels().name; });
  module.def("kernels", [] {
    std::vector<std::string_view> names;
    for (const Kernels* table : available_kernels()) names.emplace_back(table->name);
    return names;
  });
  module.def("use_kernel", [](const std::string& name) {
    if (!use_kernels(name)) throw Error(Fault::kInput, "this CPU has no kernel named " + name);
  });
}

}  // namespace rankledger
