#include "image/tensor_writer.hpp"

#include <cstring>

#include "image/kernels.hpp"

namespace levada::detail::images {

std::span<std::byte> allocate_tensor(record& row, std::string_view column, extent size,
                                     const tensor_format& format) {
  std::vector<std::size_t> shape{size.height, size.width};
  if (format.colour != colour::indices) {
    shape.insert(format.channels_first ? shape.begin() : shape.end(), format.channels());
  }
  const auto allocate = [&]<class T>(T /*zero*/) -> std::span<std::byte> {
    return std::as_writable_bytes(row.allocate_values<T>(column, std::move(shape)));
  };
  switch (format.type) {
    case dtype::float32:
      return allocate(float{});
    case dtype::float16:
      return allocate(float16{});
    case dtype::bfloat16:
      return allocate(bfloat16{});
    default:
      return allocate(std::uint8_t{});
  }
}

template <class Bits>
void tensor_writer::write_numbers(const pixel* row, std::size_t first,
                                  std::size_t plane) const noexcept {
  const std::size_t width = size_.width;
  const std::size_t step = (plane != 0 ? 1 : format_.channels()) * sizeof(Bits);
  for (std::size_t channel = 0; channel < format_.channels(); ++channel) {
    const std::uint32_t* const numbers = &format_.numbers[channel * 256];
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(row) + channel;
    std::byte* const out =
        tensor_ + ((first + (channel * (plane != 0 ? plane : 1))) * sizeof(Bits));
    for (std::size_t x = 0; x < width; ++x) {
      const auto bits = static_cast<Bits>(numbers[bytes[x * sizeof(pixel)]]);
      std::memcpy(out + (x * step), &bits, sizeof(bits));
    }
  }
}

void tensor_writer::take(pixel_rows rows) {
  const std::size_t plane = format_.channels_first ? size_.width * size_.height : 0;
  const std::size_t row_size = size_.width * (format_.channels_first ? 1 : format_.channels());
  for (std::size_t y = 0; y < rows.height; ++y, ++taken_) {
    const std::size_t first = (upside_down_ ? size_.height - 1 - taken_ : taken_) * row_size;
    if (format_.type == dtype::uint8) {
      pack_row(rows.row(y), size_.width, format_.channels(), plane,
               reinterpret_cast<std::uint8_t*>(tensor_) + first);
    } else if (format_.type == dtype::float32) {
      write_numbers<std::uint32_t>(rows.row(y), first, plane);
    } else {
      write_numbers<std::uint16_t>(rows.row(y), first, plane);
    }
  }
}

}  // namespace levada::detail::images
