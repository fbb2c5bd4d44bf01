#include "image/image_file.hpp"

#include <array>

#include <fmt/format.h>

#include <levada/base/error.hpp>

namespace levada::detail::images {
namespace {

using image_opener = std::unique_ptr<image_file> (*)(std::string_view, pixel_values);

bool has_at(std::string_view bytes, std::size_t offset, std::string_view text) noexcept {
  return bytes.size() >= offset && bytes.substr(offset).starts_with(text);
}

image_opener opener_for(std::string_view bytes) noexcept {
  if (bytes.starts_with("\xff\xd8\xff")) {
    return open_jpeg;
  }
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) {
    return open_png;
  }
  return bytes.starts_with("RIFF") && has_at(bytes, 8, "WEBP") ? open_webp : nullptr;
}

/// What is often found under the name of a JPEG.
std::string_view other_content(std::string_view bytes) noexcept {
  struct signature {
    std::size_t offset;
    std::string_view start;
    std::string_view content;
  };
  constexpr std::array<signature, 7> known{{{0, "GIF8", "a GIF"},
                                            {0, "BM", "a BMP"},
                                            {0, "II*", "a TIFF"},
                                            {0, {"MM\0*", 4}, "a TIFF"},
                                            {4, "ftyp", "AVIF, HEIC or a video"},
                                            {0, "<", "HTML or XML"},
                                            {0, "version https://git-lfs", "a Git LFS pointer"}}};
  for (const signature& each : known) {
    if (has_at(bytes, each.offset, each.start)) {
      return each.content;
    }
  }
  return bytes.empty() ? "empty" : "something else";
}

}  // namespace

bool is_image(std::string_view bytes) noexcept { return opener_for(bytes) != nullptr; }

std::unique_ptr<image_file> open_image(std::string_view bytes, pixel_values values,
                                       std::uint64_t max_pixels) {
  const image_opener open = opener_for(bytes);
  if (open == nullptr) {
    throw data_error(
        fmt::format("the image must be a JPEG, PNG or WebP, but is {}", other_content(bytes)));
  }
  std::unique_ptr<image_file> opened = open(bytes, values);
  const auto [width, height] = opened->size;
  if (std::min(width, height) == 0 || std::max(width, height) > longest_side) {
    throw data_error(fmt::format("the image's sides must be from 1 to {} pixels, but are {} x {}",
                                 longest_side, width, height));
  }
  if (width * height > max_pixels) {
    throw data_error(fmt::format("the image must have at most {} pixels, but has {} x {}; raise {}",
                                 max_pixels, width, height, the_option("max_pixels")));
  }
  return opened;
}

void refuse_colours(std::string_view format) {
  throw data_error(fmt::format(
      "to give indices, the image must have a palette or be grey, but is a {} in colour", format));
}

}  // namespace levada::detail::images
