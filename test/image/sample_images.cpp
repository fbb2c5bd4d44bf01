#include "image/sample_images.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include <jpeglib.h>
#include <spng.h>
#include <webp/encode.h>

#include <levada/base/random.hpp>

namespace levada::test::images {
namespace {

std::vector<std::uint8_t> noise(std::size_t count) {
  random_generator random(count);
  std::vector<std::uint8_t> bytes(count);
  std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random()); });
  return bytes;
}

std::string taken_from(void* bytes, std::size_t size, void (*release)(void*)) {
  if (bytes == nullptr) {
    throw std::runtime_error("an encoder has failed");
  }
  std::string file(static_cast<const char*>(bytes), size);
  release(bytes);
  return file;
}

}  // namespace

std::string jpeg(std::size_t width, std::size_t height, const jpeg_form& form) {
  jpeg_compress_struct state{};
  jpeg_error_mgr errors{};
  state.err = jpeg_std_error(&errors);
  jpeg_create_compress(&state);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&state, &bytes, &size);
  state.image_width = static_cast<JDIMENSION>(width);
  state.image_height = static_cast<JDIMENSION>(height);
  state.input_components = form.channels;
  state.in_color_space = form.channels == 1   ? JCS_GRAYSCALE
                         : form.channels == 3 ? JCS_RGB
                                              : JCS_CMYK;
  jpeg_set_defaults(&state);
  state.comp_info[0].h_samp_factor = form.across;
  state.comp_info[0].v_samp_factor = form.down;
  state.restart_in_rows = form.restart_rows;
  if (form.progressive) {
    jpeg_simple_progression(&state);
  }
  jpeg_start_compress(&state, TRUE);
  if (!form.exif.empty()) {
    jpeg_write_marker(&state, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(form.exif.data()),
                      static_cast<unsigned>(form.exif.size()));
  }
  std::vector<std::uint8_t> pixels = noise(width * height * form.channels);
  for (std::size_t y = 0; y < height; ++y) {
    JSAMPROW row = &pixels[y * width * form.channels];
    jpeg_write_scanlines(&state, &row, 1);
  }
  jpeg_finish_compress(&state);
  jpeg_destroy_compress(&state);
  return taken_from(bytes, size, std::free);
}

std::string png(std::size_t width, std::size_t height, const png_form& form) {
  spng_ctx* const context = spng_ctx_new(SPNG_CTX_ENCODER);
  spng_set_option(context, SPNG_ENCODE_TO_BUFFER, 1);
  spng_ihdr header{};
  header.width = static_cast<std::uint32_t>(width);
  header.height = static_cast<std::uint32_t>(height);
  header.bit_depth = static_cast<std::uint8_t>(form.bits);
  header.color_type = static_cast<std::uint8_t>(form.colour_type);
  header.interlace_method = form.interlaced ? 1 : 0;
  spng_set_ihdr(context, &header);
  if (form.colour_type == SPNG_COLOR_TYPE_INDEXED) {
    spng_plte palette{};
    palette.n_entries = 1U << static_cast<unsigned>(form.bits);
    const std::vector<std::uint8_t> colours = noise(768);
    for (std::size_t at = 0; at < palette.n_entries; ++at) {
      palette.entries[at] = {colours[at], colours[256 + at], colours[512 + at], 0};
    }
    spng_set_plte(context, &palette);
  }
  const std::size_t channels = std::vector{1, 0, 3, 1, 2, 0, 4}.at(form.colour_type);
  const std::vector<std::uint8_t> pixels = noise(((width * channels * form.bits) + 7) / 8 * height);
  spng_encode_image(context, pixels.data(), pixels.size(), SPNG_FMT_RAW, SPNG_ENCODE_FINALIZE);
  std::size_t size = 0;
  int status = 0;
  void* const bytes = spng_get_png_buffer(context, &size, &status);
  spng_ctx_free(context);
  return taken_from(bytes, size, std::free);
}

std::string webp(std::size_t width, std::size_t height, bool lossless) {
  const std::vector<std::uint8_t> pixels = noise(width * height * 4);
  const int across = static_cast<int>(width);
  const int down = static_cast<int>(height);
  std::uint8_t* bytes = nullptr;
  const std::size_t size =
      lossless ? WebPEncodeLosslessRGBA(pixels.data(), across, down, across * 4, &bytes)
               : WebPEncodeRGBA(pixels.data(), across, down, across * 4, 60, &bytes);
  return taken_from(bytes, size, WebPFree);
}

std::string exif_with(int orientation) {
  using namespace std::string_literals;
  return "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s +
         static_cast<char>(orientation) + "\0\0\0\0\0\0"s;
}

std::vector<std::string> every_kind(std::size_t width, std::size_t height) {
  std::vector<std::string> files{webp(width, height), webp(width, height, true)};
  const std::string turned = exif_with(6);
  for (const jpeg_form& form : std::vector<jpeg_form>{{},
                                                      {.across = 1, .down = 1},
                                                      {.across = 2, .down = 1},
                                                      {.across = 1, .down = 2},
                                                      {.across = 4, .down = 1},
                                                      {.across = 4, .down = 2},
                                                      {.channels = 1, .across = 1, .down = 1},
                                                      {.channels = 1},
                                                      {.channels = 4},
                                                      {.progressive = true},
                                                      {.across = 1, .down = 2, .progressive = true},
                                                      {.restart_rows = 1},
                                                      {.exif = turned}}) {
    files.push_back(jpeg(width, height, form));
  }
  for (const png_form& form : std::vector<png_form>{
           {}, {.interlaced = true}, {0, 1}, {0, 16}, {3, 2, true}, {3, 8}, {4, 8}, {6, 16}}) {
    files.push_back(png(width, height, form));
  }
  return files;
}

}  // namespace levada::test::images
