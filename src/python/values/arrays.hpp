#pragma once

// Dense numbers, to and from any library that has DLPack or the buffer protocol.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <nanobind/ndarray.h>

#include <levada/data/record_batch.hpp>

#include "python/interpreter.hpp"

namespace levada::python {

/// An array of Python's on the host, in C order. It needs the GIL for as long as it lives.
struct foreign_array {
  nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu> source;
  dtype element;
  std::vector<std::size_t> shape;

  /// Nothing if `value` is no array, or has a type that no column can hold.
  static std::optional<foreign_array> of(nb::handle value);

  [[nodiscard]] const std::byte* data() const {
    return static_cast<const std::byte*>(source.data());
  }
  [[nodiscard]] std::size_t size() const { return source.size(); }
};

/// `batch`, with a note on its memory that another library owns it, and may have mapped it
/// read-only.
record_batch as_borrowed(const record_batch& batch);
[[nodiscard]] bool is_borrowed(const tensor_view& numbers) noexcept;

/// These share the memory, and keep it alive. They can write to it unless it is borrowed. The first
/// has DLPack and the buffer protocol.
nb::object exported_array(const tensor_view& numbers);
nb::object numpy_array(const tensor_view& numbers);
/// As `PyObject_GetBuffer`.
int fill_buffer(const tensor_view& numbers, Py_buffer* view, int flags);

/// The type for a mixture of two kinds of number. Nothing for a bool, or what is no number.
std::optional<dtype> common_number(dtype left, dtype right) noexcept;

/// Reals round to a narrower real. Any other change of value is a `data_error` that names `column`.
void convert_numbers(const std::byte* source, dtype from, std::byte* target, dtype to,
                     std::size_t count, std::string_view column);

}  // namespace levada::python
