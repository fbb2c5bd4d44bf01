#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <vector>

#include <levada/data/device.hpp>
#include <levada/data/types.hpp>

namespace levada {

/// Numbers in a column's memory, with all that a tensor library needs to wrap them without a copy.
struct tensor_view {
  void* data = nullptr;
  dtype element = dtype::float32;
  std::vector<std::int64_t> shape = {};

  /// Counted in elements, as DLPack and PyTorch do.
  std::vector<std::int64_t> strides = {};

  /// Keeps `data` alive.
  std::shared_ptr<const void> owner = {};

  levada::device device = {};

  /// The same memory with the axes in reverse order.
  [[nodiscard]] tensor_view transposed() const;

  /// One number, for reading or writing. Throws `usage_error` for a wrong type or position, or if
  /// the memory is a device's.
  template <detail::number T>
  [[nodiscard]] T& at(std::initializer_list<std::int64_t> position) const {
    return *static_cast<T*>(address_of(position, detail::dtype_of<T>()));
  }

 private:
  [[nodiscard]] void* address_of(std::initializer_list<std::int64_t> position, dtype wanted) const;
};

}  // namespace levada
