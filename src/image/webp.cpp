#include <algorithm>
#include <new>

#include <webp/decode.h>
#include <webp/demux.h>

#include <levada/base/error.hpp>

#include "image/image_file.hpp"

namespace levada::detail::images {
namespace {

[[noreturn]] void refuse_webp() { throw data_error("the WebP is cut short or corrupt"); }

class webp_file final : public image_file {
 public:
  explicit webp_file(std::string_view bytes)
      : bytes_{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()} {
    const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&bytes_),
                                                                      WebPDemuxDelete);
    if (!chunks) {
      refuse_webp();
    }
    size = {WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_WIDTH),
            WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_HEIGHT)};
    animated_ = (WebPDemuxGetI(chunks.get(), WEBP_FF_FORMAT_FLAGS) & ANIMATION_FLAG) != 0;
    if (WebPChunkIterator exif; WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) != 0) {
      turn = orientation_in({reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size});
      WebPDemuxReleaseChunkIterator(&exif);
    }
  }

  void decode(region part, std::size_t /*reduction*/, row_sink& out) override {
    animated_ ? decode_first_frame(part, out) : decode_still(part, out);
  }

 private:
  /// Colour is interpolated between its samples, so the part needs a margin, from an even start.
  void decode_still(region part, row_sink& out) const {
    const auto start_of = [](std::size_t first) { return first < 2 ? 0 : (first - 2) / 2 * 2; };
    const std::size_t left = start_of(part.left);
    const std::size_t top = start_of(part.top);
    const pixel_buffer memory({std::min(part.left + part.width + 2, size.width) - left,
                               std::min(part.top + part.height + 2, size.height) - top});
    const pixel_rows rows = memory.all();

    WebPDecoderConfig how;
    if (WebPInitDecoderConfig(&how) == 0) {
      throw error("libwebp is of another version than Levada was built with");
    }
    how.options.use_cropping = 1;
    how.options.crop_left = static_cast<int>(left);
    how.options.crop_top = static_cast<int>(top);
    how.options.crop_width = static_cast<int>(rows.width);
    how.options.crop_height = static_cast<int>(rows.height);
    how.output.colorspace = MODE_RGBA;
    how.output.is_external_memory = 1;
    how.output.u.RGBA = {reinterpret_cast<std::uint8_t*>(rows.data),
                         static_cast<int>(rows.stride * sizeof(pixel)),
                         rows.stride * rows.height * sizeof(pixel)};
    const VP8StatusCode status = WebPDecode(bytes_.bytes, bytes_.size, &how);
    if (status == VP8_STATUS_OUT_OF_MEMORY) {
      throw std::bad_alloc();
    }
    if (status != VP8_STATUS_OK) {
      refuse_webp();
    }
    out.take(rows.part({part.left - left, part.top - top, part.width, part.height}));
  }

  void decode_first_frame(region part, row_sink& out) const {
    const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> frames(
        WebPAnimDecoderNew(&bytes_, nullptr), WebPAnimDecoderDelete);
    std::uint8_t* canvas = nullptr;
    if (int time = 0; !frames || WebPAnimDecoderGetNext(frames.get(), &canvas, &time) == 0) {
      refuse_webp();
    }
    const pixel_rows frame{reinterpret_cast<pixel*>(canvas), size.width, size.width, size.height};
    const pixel_buffer padded({part.width, part.height});
    row_collector(padded.all()).take(frame.part(part));
    out.take(padded.all());
  }

  WebPData bytes_;
  bool animated_ = false;
};

}  // namespace

std::unique_ptr<image_file> open_webp(std::string_view bytes, pixel_values values) {
  if (values == pixel_values::indices) {
    refuse_colours("WebP");
  }
  return std::make_unique<webp_file>(bytes);
}

}  // namespace levada::detail::images
