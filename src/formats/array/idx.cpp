// An IDX header is two zeros, the type, the number of axes, and 32 bits for each axis.
// Everything is big-endian.

#include <levada/formats/idx.hpp>

#include "formats/array/array_format.hpp"
#include "formats/binary.hpp"

namespace levada {
namespace detail {
namespace {

std::optional<dtype> idx_element(char code) noexcept {
  // clang-format off
  switch (code) {
    case 0x08: return dtype::uint8;
    case 0x09: return dtype::int8;
    case 0x0B: return dtype::int16;
    case 0x0C: return dtype::int32;
    case 0x0D: return dtype::float32;
    case 0x0E: return dtype::float64;
    default: return std::nullopt;
  }
  // clang-format on
}

std::optional<array_header> parse_idx_header(std::string_view start) {
  if (start.size() < 4) {
    return std::nullopt;
  }
  const std::optional<dtype> element = idx_element(start[2]);
  if (start[0] != 0 || start[1] != 0 || !element) {
    throw data_error("this is not an IDX file: it must start with two zeros and a type's code");
  }
  const std::size_t axes = static_cast<unsigned char>(start[3]);
  array_header header{.size = 4 + (4 * axes), .element = *element, .big_endian = true};
  if (start.size() < header.size) {
    return std::nullopt;
  }
  for (std::size_t at = 4; at < header.size; at += 4) {
    header.shape.push_back(big_endian<std::uint32_t>(start.data() + at));
  }
  return header;
}

}  // namespace
}  // namespace detail

reader<record> read_idx(const paths& files, const file_options& options) {
  return detail::array_reader(files, "idx", detail::parse_idx_header, options);
}

}  // namespace levada
