#include "bindings/matrix.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "bindings/arguments.h"
#include "error.h"

namespace rankledger {
namespace {

float from_float16(uint16_t bits) {
  const uint32_t rest = bits & 0x7fffU;
  // The product also turns a subnormal into a normal.
  const float size = rest >= 0x7c00 ? NAN : std::bit_cast<float>(rest << 13) * 0x1p112F;
  return (bits & 0x8000) != 0 ? -size : size;
}

float from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

template <class Stored, class Convert>
void read_values(const char* from, Py_ssize_t stride, std::span<float> out, Convert convert) {
  for (float& value : out) {
    Stored stored;
    std::memcpy(&stored, from, sizeof stored);
    value = convert(stored);
    from += stride;
  }
}

bool is_mlx_bfloat16(py::handle array) {
  return py::str(py::getattr(array, "dtype", py::none())).equal(py::str("mlx.core.bfloat16"));
}

}  // namespace

Matrix::Matrix(py::handle array, std::string_view name, size_t rows, size_t dim)
    : name_(name), dim_(dim) {
  const bool borrowed = borrow(array, false);
  if (!borrowed && is_mlx_bfloat16(array)) {
    // The protocol has no bfloat16. A view shares the array's memory.
    borrow(array.attr("view")(py::module_::import("mlx.core").attr("uint16")), true);
  } else if (!borrowed) {
    // Lists and arrays of other types are copied.
    const py::module_ numpy = py::module_::import("numpy");
    try {
      const py::object any = numpy.attr("asarray")(array);
      borrow(any.attr("astype")("float64", py::arg("casting") = "same_kind"), false);
    } catch (const py::error_already_set& error) {
      if (!error.matches(PyExc_TypeError) && !error.matches(PyExc_ValueError)) throw;
    }
  }
  if (buffer_.view.obj == nullptr) fail_type(name, "an array of numbers", array);
  require_shape(rows, dim);
}

bool Matrix::borrow(py::handle array, bool is_bfloat16) {
  Py_buffer& view = buffer_.view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    view = {};
    return false;
  }
  const std::string_view format = view.format != nullptr ? view.format : "B";
  if (is_bfloat16) {
    type_ = Type::kBfloat16;
  } else if (format == "f") {
    type_ = Type::kFloat32;
  } else if (format == "e") {
    type_ = Type::kFloat16;
  } else if (format == "d") {
    type_ = Type::kFloat64;
  } else {
    PyBuffer_Release(&view);
    return false;
  }
  return true;
}

void Matrix::require_shape(size_t rows, size_t dim) {
  const Py_buffer& view = buffer_.view;
  const auto length = [&](int axis) { return static_cast<size_t>(view.shape[axis]); };
  if (view.ndim == 2 && length(0) == rows && length(1) == dim) {
    row_stride_ = view.strides[0];
    stride_ = view.strides[1];
  } else if (view.ndim == 1 && ((rows == 1 && length(0) == dim) || (rows == 0 && length(0) == 0))) {
    stride_ = view.strides[0];
  } else {
    std::string shape;
    for (int axis = 0; axis < view.ndim; ++axis) {
      shape += (axis == 0 ? "" : ", ") + std::to_string(length(axis));
    }
    const std::string count = rows == 1 ? "" : std::to_string(rows) + " rows of ";
    throw Error(Fault::kInput, std::string(name_) + " must have " + count + std::to_string(dim) +
                                   " dimensions, not the shape (" + shape + ")");
  }
}

void Matrix::read_unit(size_t row, std::span<float> out) const {
  if (out.size() != dim_) throw Error(Fault::kEmbedder, "the ledger was re-embedded meanwhile");
  const char* from =
      static_cast<const char*>(address()) + static_cast<Py_ssize_t>(row) * row_stride_;
  if (type_ == Type::kFloat32 && stride_ == sizeof(float)) {
    std::memcpy(out.data(), from, out.size_bytes());
  } else if (type_ == Type::kFloat32) {
    read_values<float>(from, stride_, out, [](float value) { return value; });
  } else if (type_ == Type::kFloat16) {
    read_values<uint16_t>(from, stride_, out, from_float16);
  } else if (type_ == Type::kBfloat16) {
    read_values<uint16_t>(from, stride_, out, from_bfloat16);
  } else {
    read_values<double>(from, stride_, out, [](double value) { return static_cast<float>(value); });
  }
  if (!normalise(out)) {
    const std::string where = row_stride_ == 0 ? "" : " in row " + std::to_string(row);
    throw Error(Fault::kInput, std::string(name_) + " holds NaN or infinity" + where);
  }
}

}  // namespace rankledger
