#pragma once

// Image files of seeded noise, made by the encoders of the three libraries.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace levada::test::images {

struct jpeg_form {
  int channels = 3;
  /// The samples of brightness to one of colour, across and down.
  int across = 2;
  int down = 2;
  bool progressive = false;
  int restart_rows = 0;
  std::string_view exif = {};
};

struct png_form {
  int colour_type = 2;
  int bits = 8;
  bool interlaced = false;
};

std::string jpeg(std::size_t width, std::size_t height, const jpeg_form& form = {});
std::string png(std::size_t width, std::size_t height, const png_form& form = {});
std::string webp(std::size_t width, std::size_t height, bool lossless = false);

/// EXIF data that says only this, as it stands in a JPEG.
std::string exif_with(int orientation);

/// One file of each form.
std::vector<std::string> every_kind(std::size_t width, std::size_t height);

}  // namespace levada::test::images
