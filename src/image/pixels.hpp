#pragma once

// An image flows from its decoder to its tensor in strips of rows, which stay in the processor's
// cache. Each step is a `row_sink` that hands its own rows to the next.

#include <cstddef>
#include <cstdint>

#include <levada/base/buffer.hpp>

namespace levada::detail::images {

/// Red in the lowest byte, then green, blue and a byte that means nothing. A single channel is in
/// the lowest byte.
using pixel = std::uint32_t;

/// The rows of a strip, which are also the pixels of the widest vector.
inline constexpr std::size_t strip_rows = 16;

constexpr std::size_t round_to_vectors(std::size_t pixels) noexcept {
  return (pixels + strip_rows - 1) / strip_rows * strip_rows;
}

struct extent {
  std::size_t width = 0;
  std::size_t height = 0;

  bool operator==(const extent&) const = default;
};

struct region {
  std::size_t left = 0;
  std::size_t top = 0;
  std::size_t width = 0;
  std::size_t height = 0;
};

/// A part of a `pixel_buffer`. So a vector's length to its right and three rows below can be read.
struct pixel_rows {
  pixel* data = nullptr;
  std::size_t stride = 0;
  std::size_t width = 0;
  std::size_t height = 0;

  [[nodiscard]] pixel* row(std::size_t number) const noexcept { return data + (number * stride); }
  [[nodiscard]] pixel_rows part(region within) const noexcept {
    return {row(within.top) + within.left, stride, within.width, within.height};
  }
  [[nodiscard]] pixel_rows rows(std::size_t first, std::size_t count) const noexcept {
    return part({0, first, width, count});
  }
};

/// Rows without gaps, whose contents are unspecified at first.
class pixel_buffer {
 public:
  explicit pixel_buffer(extent size)
      : size_(size),
        memory_(buffer::allocate(((size.width * (size.height + 3)) + strip_rows) * sizeof(pixel))) {
  }

  [[nodiscard]] pixel_rows all() const noexcept {
    return {memory_.as<pixel>().data(), size_.width, size_.width, size_.height};
  }

 private:
  extent size_;
  buffer memory_;
};

/// Takes all rows of an image from the top, any number at a time. It may change them.
class row_sink {
 public:
  virtual void take(pixel_rows rows) = 0;

 protected:
  ~row_sink() = default;
};

/// Copies the rows into a place of their size.
class row_collector final : public row_sink {
 public:
  explicit row_collector(pixel_rows place) noexcept : place_(place) {}

  void take(pixel_rows rows) override {
    for (std::size_t y = 0; y < rows.height; ++y) {
      std::memcpy(place_.row(next_++), rows.row(y), rows.width * sizeof(pixel));
    }
  }

 private:
  pixel_rows place_;
  std::size_t next_ = 0;
};

}  // namespace levada::detail::images
