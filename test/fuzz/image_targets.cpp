// EXIF data, and whole image files under options that their last bytes choose.

#include <isa-l/crc.h>

#include <levada/base/error.hpp>

#include "fuzz/targets.hpp"
#include "image/decode.hpp"
#include "image/exif.hpp"
#include "image/sample_images.hpp"

namespace levada::fuzz {
namespace {

void run_exif(std::string_view input) {
  using namespace detail::images;
  require(orientation_in(input) == orientation_in(std::string(exif_prefix) + std::string(input)),
          "the prefix must change nothing");
}

std::vector<std::string> exif_seeds() {
  using namespace std::string_literals;
  return {test::images::exif_with(6), "II*\0\x08\0\0\0\x01\0\x12\x01\x04\0\x01\0\0\0\x03\0\0\0"s};
}

/// Otherwise no change to a PNG would get past the checksum of its chunk.
std::string with_png_checksums(std::string file) {
  auto* const bytes = reinterpret_cast<unsigned char*>(file.data());
  for (std::size_t at = 8; file.starts_with("\x89PNG") && at + 12 <= file.size();) {
    const std::size_t end = at + 8 + (std::size_t{bytes[at + 2]} << 8U) + bytes[at + 3];
    if (end + 4 <= file.size()) {
      const std::uint32_t sum = __builtin_bswap32(crc32_gzip_refl(0, bytes + at + 4, end - at - 4));
      std::memcpy(bytes + end, &sum, 4);
    }
    at = end + 4;
  }
  return file;
}

void run_image(std::string_view input) {
  const std::size_t size = input.size() - std::min<std::size_t>(input.size(), 2);
  random_generator random(detail::digest(input.substr(size)));
  image_options options{.flip = true,
                        .flip_vertically = true,
                        .filter = static_cast<resize_filter>(random.below(3)),
                        .colour = static_cast<colour>(random.below(5) % 3),
                        .channels_first = random.chance(0.5),
                        .draft = random.chance(0.5),
                        .max_pixels = 1U << 16U};
  if (random.chance(0.8)) {
    options.height = 1 + random.below(40);
    options.width = 1 + random.below(40);
    options.crop = static_cast<crop>(random.below(3));
  }
  if (options.colour != colour::indices && random.chance(0.2)) {
    options.type = dtype::float16;
  }
  const detail::image_settings settings("data", options);
  const std::string file = with_png_checksums(std::string(input.substr(0, size)));
  const record row = record().set("data", std::as_bytes(std::span(file)));
  const auto result = [&] {
    try {
      return detail::images::decode_record(settings, row, random);
    } catch (const data_error& failure) {
      return record().set("error", failure.what());
    }
  };
  const record first = result();
  require(first == result(), "a file must give the same pixels each time");
}

std::vector<std::string> image_seeds() {
  std::vector<std::string> seeds = test::images::every_kind(19, 17);
  for (std::string& each : seeds) {
    each += std::to_string(10 + (each.size() % 90));
  }
  return seeds;
}

}  // namespace

std::vector<target> image_targets() {
  return {{"exif", run_exif, exif_seeds}, {"image", run_image, image_seeds}};
}

}  // namespace levada::fuzz
