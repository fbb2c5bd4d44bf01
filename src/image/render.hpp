#pragma once

#include "image/framing.hpp"
#include "image/image_file.hpp"

namespace levada::detail::images {

struct render_options {
  resize_filter filter = resize_filter::bilinear;
  bool grey = false;
  bool draft = false;
};

/// Decodes the part of `file` that `frame` needs, turns it upright, resizes it, and gives `out` the
/// rows. A flip of the y axis is left to `out`.
void render(image_file& file, const framing& frame, const render_options& options, row_sink& out);

}  // namespace levada::detail::images
