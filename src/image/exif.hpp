#pragma once

#include <string_view>

namespace levada::detail::images {

/// How an upright image is stored: mirrored along these of its axes, and then transposed.
struct orientation {
  bool mirrors_x = false;
  bool mirrors_y = false;
  bool transposes = false;

  bool operator==(const orientation&) const = default;
};

/// What may stand before EXIF data, and does in a JPEG.
inline constexpr std::string_view exif_prefix{"Exif\0\0", 6};

/// What EXIF data says. Data that is damaged, or says nothing of it, means upright.
orientation orientation_in(std::string_view exif) noexcept;

}  // namespace levada::detail::images
