#include <algorithm>
#include <new>
#include <vector>

#include <spng.h>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "image/image_file.hpp"

namespace levada::detail::images {
namespace {

/// For text and colour profiles, which may be compressed.
constexpr std::size_t most_metadata_bytes = std::size_t{64} << 20U;
constexpr std::size_t most_deflate_ratio = 1032;

void check_png(int status) {
  if (status == SPNG_EMEM) {
    throw std::bad_alloc();
  }
  if (status == SPNG_IO_EOF) {
    throw data_error("the PNG is cut short");
  }
  if (status != SPNG_OK && status != SPNG_EOI) {
    throw data_error(fmt::format("the PNG cannot be decoded: {}", spng_strerror(status)));
  }
}

/// It may follow the pixels, where libspng would come to it too late.
std::string_view exif_in_png(std::string_view bytes) noexcept {
  constexpr std::size_t frame = 12;  // A chunk's length, name and checksum.
  for (bytes.remove_prefix(8); bytes.size() >= frame;) {
    std::size_t length = 0;
    for (const char byte : bytes.substr(0, 4)) {
      length = (length << 8U) | static_cast<unsigned char>(byte);
    }
    if (bytes.substr(4, 4) == "eXIf") {
      return bytes.substr(8, length);
    }
    bytes.remove_prefix(std::min(frame + length, bytes.size()));
  }
  return {};
}

class png_file final : public image_file {
 public:
  png_file(std::string_view bytes, pixel_values values) : values_(values), stored_(bytes.size()) {
    if (!context_) {
      throw std::bad_alloc();
    }
    check_png(spng_set_chunk_limits(context(), most_metadata_bytes, most_metadata_bytes));
    check_png(spng_set_png_buffer(context(), bytes.data(), bytes.size()));
    check_png(spng_get_ihdr(context(), &header_));
    if (values == pixel_values::indices && header_.color_type != SPNG_COLOR_TYPE_INDEXED &&
        header_.color_type != SPNG_COLOR_TYPE_GRAYSCALE) {
      refuse_colours("PNG");
    }
    size = {header_.width, header_.height};
    turn = orientation_in(exif_in_png(bytes));
  }

  /// All rows are decoded, as only that checks the file's checksums.
  void decode(region part, std::size_t /*reduction*/, row_sink& out) override {
    std::size_t raw_bytes = 0;
    check_png(spng_decoded_image_size(context(), SPNG_FMT_RAW, &raw_bytes));
    if (raw_bytes / most_deflate_ratio > stored_) {
      check_png(SPNG_IO_EOF);
    }
    if (values_ == pixel_values::indices) {
      decode_indices(part, raw_bytes, out);
    } else if (header_.interlace_method != SPNG_INTERLACE_NONE) {
      const pixel_buffer whole(size);
      check_png(spng_decode_image(context(), whole.all().data,
                                  size.width * size.height * sizeof(pixel), SPNG_FMT_RGBA8, 0));
      out.take(whole.all().part(part));
    } else {
      decode_in_strips(part, out);
    }
    check_png(spng_decode_chunks(context()));
  }

 private:
  [[nodiscard]] spng_ctx* context() const noexcept { return context_.get(); }

  void decode_in_strips(region part, row_sink& out) {
    check_png(spng_decode_image(context(), nullptr, 0, SPNG_FMT_RGBA8, SPNG_DECODE_PROGRESSIVE));
    const pixel_buffer strip({size.width, std::min(strip_rows, part.height)});
    const std::size_t end = part.top + part.height;
    std::size_t held = 0;
    for (std::size_t y = 0; y < size.height; ++y) {
      check_png(spng_decode_row(context(), strip.all().row(held), size.width * sizeof(pixel)));
      held += y >= part.top && y < end ? 1 : 0;
      if (held == strip_rows || y + 1 == end) {
        out.take(strip.all().part({part.left, 0, part.width, std::exchange(held, 0)}));
      }
    }
  }

  void decode_indices(region part, std::size_t raw_bytes, row_sink& out) {
    std::vector<unsigned char> raw(raw_bytes);
    check_png(spng_decode_image(context(), raw.data(), raw.size(), SPNG_FMT_RAW, 0));
    const std::size_t bits = header_.bit_depth;
    const pixel_buffer strip({part.width, std::min(strip_rows, part.height)});
    for (std::size_t done = 0; done < part.height; done += strip_rows) {
      const pixel_rows rows = strip.all().rows(0, std::min(strip_rows, part.height - done));
      for (std::size_t y = 0; y < rows.height; ++y) {
        const unsigned char* const row = &raw[(part.top + done + y) * (raw_bytes / size.height)];
        for (std::size_t x = 0; x < rows.width; ++x) {
          rows.row(y)[x] = sample_at(row, (part.left + x) * bits, bits);
        }
      }
      out.take(rows);
    }
  }

  static pixel sample_at(const unsigned char* row, std::size_t bit, std::size_t bits) {
    const pixel first = row[bit / 8];
    if (bits <= 8) {
      return (first >> (8 - bits - (bit % 8))) & ((1U << bits) - 1);
    }
    const pixel wide = (first << 8U) | row[(bit / 8) + 1];
    if (first != 0) {
      throw data_error(fmt::format("an index must be below 256, but the PNG has {}", wide));
    }
    return wide;
  }

  std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> context_{spng_ctx_new(0), spng_ctx_free};
  spng_ihdr header_{};
  pixel_values values_;
  std::size_t stored_;
};

}  // namespace

std::unique_ptr<image_file> open_png(std::string_view bytes, pixel_values values) {
  return std::make_unique<png_file>(bytes, values);
}

}  // namespace levada::detail::images
