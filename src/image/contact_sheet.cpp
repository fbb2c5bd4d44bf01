#include "image/contact_sheet.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>

#include <spng.h>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "image/decode.hpp"
#include "image/kernels.hpp"
#include "image/render.hpp"

namespace levada::detail::images {
namespace {

constexpr std::size_t tile_gap = 4;
constexpr pixel sheet_colour = 0x303030;
constexpr pixel failure_colour = 0x2020c0;

/// Where the numbers of a shaped row lie, as an image.
struct tensor_layout {
  extent size;
  std::size_t pixel_step = 1;
  std::size_t channel_step = 0;  // 0 for grey.
};

std::optional<tensor_layout> layout_of_tensor(const column_type& type) {
  const std::vector<std::size_t>& shape = type.shape();
  const dtype element = type.element();
  if (type.depth() != 0 || type.row_size() == 0 ||
      (element > dtype::float64 && element != dtype::bfloat16)) {
    return std::nullopt;
  }
  const auto has_channels = [](std::size_t side) { return side == 1 || side == 3 || side == 4; };
  if (shape.size() == 2) {
    return tensor_layout{{shape[1], shape[0]}};
  }
  if (shape.size() == 3 && has_channels(shape[2])) {
    return tensor_layout{{shape[1], shape[0]}, shape[2], shape[2] == 1 ? 0U : 1U};
  }
  if (shape.size() == 3 && has_channels(shape[0])) {
    return tensor_layout{{shape[2], shape[1]}, 1, shape[0] == 1 ? 0 : shape[1] * shape[2]};
  }
  return std::nullopt;
}

/// Bytes with channels are shown as they are. Other numbers, such as normalised ones and masks, are
/// stretched from the least to the most.
class tensor_image final : public image_file {
 public:
  tensor_image(const column& entry, tensor_layout layout) : layout_(layout) {
    size = layout.size;
    visit_number(entry.type().element(), [&]<class T>(T /*zero*/) {
      for (const T each : entry.values<T>()) {
        numbers_.push_back(std::isfinite(static_cast<float>(each)) ? static_cast<float>(each) : 0);
      }
    });
    if (entry.type().element() != dtype::uint8 || entry.type().shape().size() == 2) {
      const auto [least, most] = std::ranges::minmax(numbers_);
      least_ = least;
      gain_ = most > least ? 255 / (most - least_) : 0;
    }
  }

  void decode(region part, std::size_t /*reduction*/, row_sink& out) override {
    const pixel_buffer whole(size);
    for (std::size_t at = 0; at < size.width * size.height; ++at) {
      pixel colours = 0;
      for (std::size_t channel = 0; channel < 3; ++channel) {
        const float number = numbers_[(at * layout_.pixel_step) + (channel * layout_.channel_step)];
        colours |= static_cast<pixel>(std::lround((number - least_) * gain_)) << (8 * channel);
      }
      whole.all().data[at] = colours;
    }
    out.take(whole.all().part(part));
  }

 private:
  tensor_layout layout_;
  std::vector<float> numbers_;
  double least_ = 0;
  double gain_ = 1;
};

bool holds_image(const record& row, const field& each) {
  if (row.is_null(each.name())) {
    return false;
  }
  if (each.type().element() != dtype::bytes) {
    return layout_of_tensor(each.type()).has_value();
  }
  const std::vector<std::string_view> all = row.texts(each.name());
  return all.size() == 1 && is_image(all.front());
}

std::string find_image_column(std::span<const record> records) {
  for (const record& row : records) {
    for (const field& each : row.schema()) {
      if (holds_image(row, each)) {
        return each.name();
      }
    }
  }
  throw data_error(fmt::format(
      "a column must hold JPEG, PNG or WebP files or tensors of pixels, but the columns are {}",
      records.front().schema().to_string()));
}

/// The result may view `row`.
std::unique_ptr<image_file> image_in(const record& row, const std::string& column) {
  const std::optional<tensor_layout> layout = layout_of_tensor(row.schema()[column].type());
  if (layout && !row.is_null(column)) {
    return std::make_unique<tensor_image>(row.to_column(column), *layout);
  }
  return open_image(row.text(column), pixel_values::colours, image_options().max_pixels);
}

void draw_in_middle(image_file& file, pixel_rows tile) {
  const extent own = file.upright_size();
  const std::size_t longest = std::max(own.width, own.height);
  const bool shrinks = longest > tile.width;
  const auto fitted = [&](std::size_t side) {
    return shrinks ? std::max<std::size_t>(side * tile.width / longest, 1)
                   : side * (tile.width / longest);
  };
  const extent size{fitted(own.width), fitted(own.height)};
  row_collector place(tile.part(
      {(tile.width - size.width) / 2, (tile.height - size.height) / 2, size.width, size.height}));
  render(file, framing_of({0, 0, own.width, own.height}, size),
         {.filter = shrinks ? resize_filter::bilinear : resize_filter::nearest}, place);
}

void paint(pixel_rows rows, pixel colour) noexcept {
  for (std::size_t y = 0; y < rows.height; ++y) {
    std::fill_n(rows.row(y), rows.width, colour);
  }
}

std::string caption_of(const record& row) {
  std::string caption = name_of(row);
  if (row.has("label") && !row.is_null("label") &&
      row.schema()["label"].type() == column_type(dtype::int64)) {
    caption +=
        fmt::format("{}label {}", caption.empty() ? "" : ", ", row.get<std::int64_t>("label"));
  }
  return caption;
}

std::string encode_png(pixel_rows rows) {
  std::vector<std::uint8_t> bytes(rows.width * rows.height * 3);
  for (std::size_t y = 0; y < rows.height; ++y) {
    pack_row(rows.row(y), rows.width, 3, 0, &bytes[y * rows.width * 3]);
  }
  const std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> context(spng_ctx_new(SPNG_CTX_ENCODER),
                                                               spng_ctx_free);
  spng_ihdr header{};
  header.width = static_cast<std::uint32_t>(rows.width);
  header.height = static_cast<std::uint32_t>(rows.height);
  header.bit_depth = 8;
  header.color_type = SPNG_COLOR_TYPE_TRUECOLOR;
  const auto check = [](int status) {
    if (status != SPNG_OK) {
      throw error(fmt::format("cannot make the PNG: {}", spng_strerror(status)));
    }
  };
  check(spng_set_option(context.get(), SPNG_ENCODE_TO_BUFFER, 1));
  check(spng_set_ihdr(context.get(), &header));
  check(spng_encode_image(context.get(), bytes.data(), bytes.size(), SPNG_FMT_PNG,
                          SPNG_ENCODE_FINALIZE));
  std::size_t size = 0;
  int status = SPNG_OK;
  const std::unique_ptr<void, void (*)(void*)> made(
      spng_get_png_buffer(context.get(), &size, &status), std::free);
  check(status);
  return {static_cast<const char*>(made.get()), size};
}

}  // namespace

contact_sheet make_contact_sheet(std::span<const record> records, const sheet_options& options) {
  const std::string column = options.column.empty() ? find_image_column(records) : options.column;
  const std::size_t across = std::min(options.tiles_in_row, records.size());
  const std::size_t down = (records.size() + across - 1) / across;
  const std::size_t pitch = std::min(options.tile, longest_side) + tile_gap;
  const extent size{(across * pitch) + tile_gap, (down * pitch) + tile_gap};
  if (const std::uint64_t most = image_options().max_pixels; size.height > most / size.width) {
    throw usage_error(fmt::format("the sheet must have at most {} pixels, but would have {} x {}",
                                  most, size.width, size.height));
  }
  const pixel_buffer sheet(size);
  paint(sheet.all(), sheet_colour);
  contact_sheet made;
  for (std::size_t at = 0; at < records.size(); ++at) {
    const pixel_rows tile =
        sheet.all().part({(at % across * pitch) + tile_gap, (at / across * pitch) + tile_gap,
                          options.tile, options.tile});
    std::string& caption = made.captions.emplace_back(caption_of(records[at]));
    try {
      draw_in_middle(*image_in(records[at], column), tile);
    } catch (const data_error& failure) {
      paint(tile, failure_colour);
      caption += fmt::format("{}{}", caption.empty() ? "" : ": ", failure.what());
    }
  }
  made.png = encode_png(sheet.all());
  return made;
}

}  // namespace levada::detail::images
