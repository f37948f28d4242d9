// C++ results as the Python objects of rankledger.entries. These need the GIL.
#pragma once

#include <pybind11/pybind11.h>

#include "engine/recall.h"

namespace rankledger {

void set_result_types(pybind11::handle entry, pybind11::handle hit, pybind11::handle notice);

pybind11::object to_python(std::string_view text);
pybind11::object to_python(const Entry& entry);
pybind11::object to_python(const std::vector<Entry>& entries);
// (hits, notices, relevance)
pybind11::object to_python(const Recalled& recalled);
// A new float32 NumPy array, and where its values go.
std::pair<pybind11::object, std::span<float>> new_matrix(size_t rows, size_t dim);

}  // namespace rankledger
