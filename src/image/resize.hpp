#pragma once

// The two passes of a resize. Each holds only the rows that it is working on.

#include "image/pixels.hpp"
#include "image/weights.hpp"

namespace levada::detail::images {

/// Changes the width, and may mirror the rows.
class width_pass final : public row_sink {
 public:
  width_pass(const axis_weights& axis, bool flipped, row_sink& next);

  void take(pixel_rows rows) override;

 private:
  const axis_weights& axis_;
  bool flipped_;
  row_sink& next_;
  pixel_buffer scratch_;
  pixel_buffer strip_;
};

/// Changes the height of rows of `width` pixels.
class height_pass final : public row_sink {
 public:
  height_pass(const axis_weights& axis, std::size_t width, row_sink& next);

  void take(pixel_rows rows) override;

 private:
  void hold(const pixel* row);
  void blend_what_is_ready();

  const axis_weights& axis_;
  std::size_t width_;
  row_sink& next_;
  pixel_buffer window_;  // The rows from `oldest_` up to `taken_`.
  pixel_buffer strip_;
  std::size_t oldest_ = 0;
  std::size_t taken_ = 0;
  std::size_t made_ = 0;
};

}  // namespace levada::detail::images
