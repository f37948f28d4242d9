// Reads a NumPy or MLX array where it lies, through the buffer protocol.
#pragma once

#include <pybind11/pybind11.h>

#include <span>
#include <string_view>

namespace rankledger {

// Making and dropping one needs the GIL. Reading does not.
class Matrix {
 public:
  // `name` is a literal, for messages. A single row may have one dimension.
  Matrix(pybind11::handle array, std::string_view name, size_t rows, size_t dim);
  Matrix(const Matrix&) = delete;

  // Throws if a value is not finite.
  void read_unit(size_t row, std::span<float> out) const;
  [[nodiscard]] const void* address() const { return buffer_.view.buf; }

 private:
  enum class Type : uint8_t { kFloat32, kFloat16, kBfloat16, kFloat64 };
  struct Buffer {
    Py_buffer view{};
    ~Buffer() { PyBuffer_Release(&view); }
  };

  bool borrow(pybind11::handle array, bool is_bfloat16);
  void require_shape(size_t rows, size_t dim);

  Buffer buffer_;
  std::string_view name_;
  Type type_ = Type::kFloat32;
  size_t dim_;
  Py_ssize_t row_stride_ = 0, stride_ = 0;
};

}  // namespace rankledger
