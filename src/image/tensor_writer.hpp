#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "image/pixels.hpp"
#include "image/settings.hpp"

namespace levada::detail::images {

/// Makes the field `column` of `row` a tensor for an image of `size`, and gives its bytes to fill.
std::span<std::byte> allocate_tensor(record& row, std::string_view column, extent size,
                                     const tensor_format& format);

/// Writes the rows of an image into such a tensor.
class tensor_writer final : public row_sink {
 public:
  tensor_writer(std::span<std::byte> tensor, extent size, const tensor_format& format,
                bool upside_down) noexcept
      : tensor_(tensor.data()), size_(size), format_(format), upside_down_(upside_down) {}

  void take(pixel_rows rows) override;

 private:
  template <class Bits>
  void write_numbers(const pixel* row, std::size_t first, std::size_t plane) const noexcept;

  std::byte* tensor_;
  extent size_;
  const tensor_format& format_;
  bool upside_down_;
  std::size_t taken_ = 0;
};

}  // namespace levada::detail::images
