#pragma once

// Every failure here is a `data_error` that gives only the cause.

#include <cstdint>
#include <memory>
#include <string_view>

#include "image/exif.hpp"
#include "image/pixels.hpp"

namespace levada::detail::images {

/// A longer side would take much memory for a strip, even within the limit on pixels.
inline constexpr std::size_t longest_side = 1'000'000;

/// An image whose header has been read. It views the file's bytes.
class image_file {
 public:
  image_file() = default;
  image_file(const image_file&) = delete;
  image_file& operator=(const image_file&) = delete;
  virtual ~image_file() = default;

  /// Gives `out` a part of the stored image, after that is made smaller by `reduction`, with its
  /// sides rounded up. It is called once.
  virtual void decode(region part, std::size_t reduction, row_sink& out) = 0;

  [[nodiscard]] extent upright_size() const noexcept {
    return turn.transposes ? extent{size.height, size.width} : size;
  }

  extent size;  ///< As it is stored.
  orientation turn;
  /// It can be reduced by any power of two up to this.
  std::size_t most_reduction = 1;
};

/// What the pixels of a file are to be.
enum class pixel_values : bool { colours, indices };

[[nodiscard]] bool is_image(std::string_view bytes) noexcept;

/// Tells the format by the content. Nothing is allocated for the pixels yet.
std::unique_ptr<image_file> open_image(std::string_view bytes, pixel_values values,
                                       std::uint64_t max_pixels);

std::unique_ptr<image_file> open_jpeg(std::string_view bytes, pixel_values values);
std::unique_ptr<image_file> open_png(std::string_view bytes, pixel_values values);
std::unique_ptr<image_file> open_webp(std::string_view bytes, pixel_values values);

/// For an image whose pixels cannot be indices.
[[noreturn]] void refuse_colours(std::string_view format);

}  // namespace levada::detail::images
