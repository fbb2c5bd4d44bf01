#include "image/resize.hpp"

#include <algorithm>
#include <cstring>

#include "image/kernels.hpp"

namespace levada::detail::images {

width_pass::width_pass(const axis_weights& axis, bool flipped, row_sink& next)
    : axis_(axis),
      flipped_(flipped),
      next_(next),
      scratch_({strip_rows, round_to_vectors(axis.length) + round_to_vectors(axis.starts.size())}),
      strip_({round_to_vectors(axis.starts.size()), strip_rows}) {}

void width_pass::take(pixel_rows rows) {
  for (std::size_t done = 0; done < rows.height; done += strip_rows) {
    const std::size_t count = std::min(strip_rows, rows.height - done);
    const pixel_rows out = strip_.all().part({0, 0, axis_.starts.size(), count});
    blend_columns(rows.rows(done, count), axis_, flipped_, scratch_.all().data, out);
    next_.take(out);
  }
}

height_pass::height_pass(const axis_weights& axis, std::size_t width, row_sink& next)
    : axis_(axis),
      width_(width),
      next_(next),
      window_({round_to_vectors(width), std::min((2 * axis.taps) + strip_rows, axis.length)}),
      strip_({round_to_vectors(width), strip_rows}) {}

void height_pass::take(pixel_rows rows) {
  for (std::size_t y = 0; y < rows.height; ++y) {
    hold(rows.row(y));
    blend_what_is_ready();
  }
}

void height_pass::hold(const pixel* row) {
  const pixel_rows window = window_.all();
  if (taken_ - oldest_ == window.height) {
    const std::size_t needed = std::min<std::size_t>(axis_.starts[made_], taken_);
    std::memmove(window.data, window.row(needed - oldest_),
                 (taken_ - needed) * window.stride * sizeof(pixel));
    oldest_ = needed;
  }
  std::memcpy(window.row(taken_ - oldest_), row, width_ * sizeof(pixel));
  ++taken_;
}

void height_pass::blend_what_is_ready() {
  const std::size_t height = axis_.starts.size();
  while (made_ < height && axis_.starts[made_] + axis_.taps <= taken_) {
    blend_rows(window_.all().part({0, axis_.starts[made_] - oldest_, width_, axis_.taps}),
               &axis_.weights[made_ * axis_.taps], strip_.all().row(made_ % strip_rows));
    ++made_;
    if (made_ % strip_rows == 0 || made_ == height) {
      next_.take(strip_.all().part({0, 0, width_, ((made_ - 1) % strip_rows) + 1}));
    }
  }
}

}  // namespace levada::detail::images
