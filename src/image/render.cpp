#include "image/render.hpp"

#include <algorithm>
#include <optional>

#include "image/kernels.hpp"
#include "image/resize.hpp"

namespace levada::detail::images {
namespace {

class grey_pass final : public row_sink {
 public:
  explicit grey_pass(row_sink& next) noexcept : next_(next) {}

  void take(pixel_rows rows) override {
    make_grey(rows);
    next_.take(rows);
  }

 private:
  row_sink& next_;
};

std::size_t reduced_side(std::size_t side, std::size_t reduction) noexcept {
  return (side + reduction - 1) / reduction;
}

std::size_t reduction_for(const image_file& file, const framing& frame) noexcept {
  std::size_t reduction = file.most_reduction;
  while (reduction > 1 && (frame.x.length < frame.x.scaled * reduction ||
                           frame.y.length < frame.y.scaled * reduction)) {
    reduction /= 2;
  }
  return reduction;
}

/// A reduced image's last pixel may be only partly covered. In a mirror, that one comes first.
axis_framing after_mirror(axis_framing axis, bool mirrors, std::size_t side,
                          std::size_t reduction) noexcept {
  axis.first += mirrors ? (reduced_side(side, reduction) * reduction) - side : 0;
  return axis;
}

/// The order of the passes changes how they round. This is the rule of Pillow 13.
bool height_goes_first(const framing& frame, std::size_t reduction) noexcept {
  const auto shrinking = [reduction](const axis_framing& axis) {
    return static_cast<std::int64_t>(reduced_side(axis.length, reduction)) -
           static_cast<std::int64_t>(axis.scaled);
  };
  return shrinking(frame.y) > 0 && shrinking(frame.y) > 2 * shrinking(frame.x);
}

/// `part` is of the upright, reduced image.
void decode_upright(image_file& file, region part, std::size_t reduction, row_sink& out) {
  const orientation turn = file.turn;
  if (turn == orientation()) {
    file.decode(part, reduction, out);
    return;
  }
  const extent whole = file.upright_size();
  const std::size_t left =
      turn.mirrors_x ? reduced_side(whole.width, reduction) - part.left - part.width : part.left;
  const std::size_t top =
      turn.mirrors_y ? reduced_side(whole.height, reduction) - part.top - part.height : part.top;
  const region stored_part = turn.transposes ? region{top, left, part.height, part.width}
                                             : region{left, top, part.width, part.height};
  const pixel_buffer memory({stored_part.width, stored_part.height});
  const pixel_rows stored = memory.all();
  row_collector collector(stored);
  file.decode(stored_part, reduction, collector);

  const std::size_t x_step = turn.transposes ? stored.stride : 1;
  const std::size_t y_step = turn.transposes ? 1 : stored.stride;
  const pixel_buffer strip({part.width, strip_rows});
  for (std::size_t done = 0; done < part.height; done += strip_rows) {
    const pixel_rows rows = strip.all().rows(0, std::min(strip_rows, part.height - done));
    for (std::size_t x = 0; x < part.width; ++x) {
      const pixel* const column =
          stored.data + ((turn.mirrors_x ? part.width - 1 - x : x) * x_step);
      for (std::size_t y = done; y < done + rows.height; ++y) {
        rows.row(y - done)[x] = column[(turn.mirrors_y ? part.height - 1 - y : y) * y_step];
      }
    }
    out.take(rows);
  }
}

}  // namespace

void render(image_file& file, const framing& frame, const render_options& options, row_sink& out) {
  const std::size_t reduction = options.draft ? reduction_for(file, frame) : 1;
  const extent whole = file.upright_size();
  const axis_weights x =
      weights_for(after_mirror(frame.x, file.turn.mirrors_x, whole.width, reduction),
                  options.filter, reduction);
  const axis_weights y =
      weights_for(after_mirror(frame.y, file.turn.mirrors_y, whole.height, reduction),
                  options.filter, reduction);

  // The passes are joined from the last to the first.
  row_sink* first = &out;
  std::optional<height_pass> height;
  std::optional<width_pass> width;
  std::optional<grey_pass> grey;
  if (!y.is_copy && !height_goes_first(frame, reduction)) {
    first = &height.emplace(y, frame.x.size, *first);
  }
  if (!x.is_copy || frame.x.flipped) {
    first = &width.emplace(x, frame.x.flipped, *first);
  }
  if (!y.is_copy && !height) {
    first = &height.emplace(y, x.length, *first);
  }
  if (options.grey) {
    first = &grey.emplace(*first);
  }
  decode_upright(file, {x.first, y.first, x.length, y.length}, reduction, *first);
}

}  // namespace levada::detail::images
