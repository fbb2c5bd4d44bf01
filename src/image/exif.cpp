// EXIF data is a TIFF file: a byte order, and directories of tags with 12 bytes each.

#include "image/exif.hpp"

#include <array>
#include <cstdint>

namespace levada::detail::images {

orientation orientation_in(std::string_view exif) noexcept {
  constexpr std::uint64_t orientation_tag = 0x112;
  constexpr std::uint64_t short_type = 3;
  constexpr std::uint64_t long_type = 4;
  constexpr std::array<orientation, 9> by_value{{{},
                                                 {},
                                                 {true, false, false},
                                                 {true, true, false},
                                                 {false, true, false},
                                                 {false, false, true},
                                                 {true, false, true},
                                                 {true, true, true},
                                                 {false, true, true}}};

  while (exif.starts_with(exif_prefix)) {
    exif.remove_prefix(exif_prefix.size());
  }
  const bool big_endian = exif.starts_with("MM");
  // Beyond the end it gives 0, which is no tag, type or orientation.
  const auto number = [&](std::uint64_t offset, std::uint64_t size) {
    std::uint64_t value = 0;
    for (std::uint64_t at = 0; offset + size <= exif.size() && at < size; ++at) {
      const char byte = exif[offset + (big_endian ? at : size - 1 - at)];
      value = (value << 8U) | static_cast<unsigned char>(byte);
    }
    return value;
  };
  if ((!big_endian && !exif.starts_with("II")) || number(2, 2) != 42) {
    return {};
  }
  const std::uint64_t directory = number(4, 4);
  const std::uint64_t end = directory + 2 + (12 * number(directory, 2));
  for (std::uint64_t entry = directory + 2; entry < end && entry + 12 <= exif.size(); entry += 12) {
    const std::uint64_t type = number(entry + 2, 2);
    if (number(entry, 2) == orientation_tag && (type == short_type || type == long_type) &&
        number(entry + 4, 4) == 1) {
      const std::uint64_t value = number(entry + 8, type == short_type ? 2 : 4);
      return value < by_value.size() ? by_value[value] : orientation();
    }
  }
  return {};
}

}  // namespace levada::detail::images
