// What becomes of one file. peers_test.py holds the pixels themselves to Pillow's.

#include <algorithm>
#include <cmath>

#include <hwy/targets.h>

#include "image/image_test.hpp"
#include "image/render.hpp"

BOOST_AUTO_TEST_SUITE(decoding)

using namespace levada::test::images;
using namespace levada::detail::images;
using levada::crop;
using levada::image_options;
using levada::record;
using levada::resize_filter;

namespace {

pixel_buffer part_of(std::string_view file, region part, std::size_t reduction) {
  pixel_buffer out({part.width, part.height});
  row_collector collector(out.all());
  open_image(file, pixel_values::colours, 1U << 20U)->decode(part, reduction, collector);
  return out;
}

bool have_equal_colours(pixel_rows left, pixel_rows right) {
  const auto colours = [](pixel each) { return each & 0xffffffU; };
  for (std::size_t y = 0; y < left.height; ++y) {
    if (!std::ranges::equal(std::span(left.row(y), left.width),
                            std::span(right.row(y), right.width), {}, colours, colours)) {
      return false;
    }
  }
  return true;
}

std::string failure_of(std::string_view file, const image_options& options = {},
                       std::uint64_t key = 0) {
  return message_from<levada::data_error>([&] { return decoded(file, options, key); });
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_part_has_the_pixels_that_it_has_in_the_whole_image) {
  levada::random_generator random(1);
  int number = 0;
  for (const std::string& file : every_kind(101, 75)) {
    const std::size_t most = open_image(file, pixel_values::colours, 1U << 20U)->most_reduction;
    for (std::size_t reduction = 1; reduction <= most; reduction *= 2) {
      const extent size{(100 / reduction) + 1, (74 / reduction) + 1};
      const pixel_buffer whole = part_of(file, {0, 0, size.width, size.height}, reduction);
      for (int tries = 0; tries < 60; ++tries) {
        region part{.left = random.below(size.width), .top = random.below(size.height)};
        part.width = 1 + random.below(tries % 4 == 0 ? 1 : size.width - part.left);
        part.height = 1 + random.below(size.height - part.top);
        BOOST_TEST_INFO("file " << number << " reduced by " << reduction << ", " << part.width
                                << " x " << part.height << " at " << part.left << ", " << part.top);
        BOOST_TEST(
            have_equal_colours(part_of(file, part, reduction).all(), whole.all().part(part)));
      }
    }
    ++number;
  }
}

BOOST_AUTO_TEST_CASE(our_huffman_decoder_agrees_with_libjpegs_for_progressive_files) {
  for (jpeg_form form : std::vector<jpeg_form>{
           {}, {.across = 4}, {.channels = 1}, {.channels = 4}, {.restart_rows = 1}}) {
    const record sequential = decoded(jpeg(130, 170, form));
    form.progressive = true;
    BOOST_TEST((sequential == decoded(jpeg(130, 170, form))));
  }
}

BOOST_AUTO_TEST_CASE(every_vector_width_gives_the_same_bytes) {
  const std::string file = png(157, 93);
  const auto results = [&] {
    std::vector<record> all;
    for (std::uint64_t key = 0; key < 18; ++key) {
      all.push_back(decoded(file,
                            {.height = 3 + (key * 5),
                             .width = 90 - (key * 5),
                             .crop = crop::random,
                             .flip = true,
                             .filter = static_cast<resize_filter>(key % 3),
                             .colour = key % 5 == 0 ? levada::colour::grey : levada::colour::rgb,
                             .channels_first = key % 2 == 0},
                            key));
    }
    return all;
  };
  const std::vector<record> widest = results();
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(target);
    BOOST_TEST((results() == widest), hwy::TargetName(target) << " must agree");
  }
  hwy::SetSupportedTargetsForTest(0);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
}

BOOST_AUTO_TEST_CASE(random_crops_have_the_areas_and_proportions_that_are_asked_for) {
  const image_options options{.height = 8,
                              .width = 8,
                              .crop = crop::random,
                              .flip = true,
                              .area = {0.1, 0.5},
                              .ratio = {0.5, 2}};
  constexpr int count = 4000;
  double areas = 0;
  double log_ratios = 0;
  double squared_log_ratios = 0;
  double places = 0;
  int flips = 0;
  for (int key = 0; key < count; ++key) {
    const framing frame = choose_framing({1000, 1000}, options, levada::random_generator(key));
    BOOST_TEST_REQUIRE(std::max(frame.x.first + frame.x.length, frame.y.first + frame.y.length) <=
                       1000U);
    const auto width = static_cast<double>(frame.x.length);
    const auto height = static_cast<double>(frame.y.length);
    areas += width * height / 1e6;
    log_ratios += std::log2(width / height);
    squared_log_ratios += std::pow(std::log2(width / height), 2);
    places += (static_cast<double>(frame.x.first) + (width / 2)) / 1000;
    flips += (frame.x.flipped ? 1 : 0) + (frame.y.flipped ? count : 0);
  }
  BOOST_TEST(std::abs((areas / count) - 0.3) < 0.01);
  BOOST_TEST(std::abs(log_ratios / count) < 0.03);
  BOOST_TEST(std::abs((squared_log_ratios / count) - (1.0 / 3)) < 0.02);
  BOOST_TEST(std::abs((places / count) - 0.5) < 0.01);
  BOOST_TEST(std::abs(flips - (count / 2)) < 120);
}

BOOST_AUTO_TEST_CASE(an_image_too_narrow_for_any_random_crop_gives_its_middle) {
  const image_options options{.height = 8, .width = 8, .crop = crop::random};
  const framing frame = choose_framing({3000, 30}, options, levada::random_generator(0));
  BOOST_TEST(frame.x.first == 1480U);
  BOOST_TEST(frame.x.length == 40U);
  BOOST_TEST(frame.y.length == 30U);
}

BOOST_AUTO_TEST_CASE(the_smallest_images_take_every_crop_and_filter) {
  for (const extent size : {extent{1, 1}, {1, 70}, {70, 1}, {2, 3}}) {
    const std::string file = jpeg(size.width, size.height);
    for (std::uint64_t key = 0; key < 27; ++key) {
      const std::size_t side = std::array{1U, 2U, 37U}.at(key / 9);
      const record row = decoded(file,
                                 {.height = side,
                                  .width = side,
                                  .crop = static_cast<crop>(key % 3),
                                  .flip = true,
                                  .filter = static_cast<resize_filter>(key / 3 % 3),
                                  .draft = true},
                                 key);
      BOOST_TEST(row.values<std::uint8_t>("data").size() == side * side * 3);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_file_that_is_cut_anywhere_fails_whatever_the_crop) {
  const image_options tiny_part{
      .height = 2, .width = 2, .crop = crop::random, .area = {0.01, 0.02}};
  for (const std::string& file : every_kind(20, 40)) {
    const std::size_t end = file.size() - (file[1] == 'P' ? 4 : 0);  // All PNGs end alike.
    for (std::size_t size = 0; size<end; size += size + 40> end ? 1 : 23) {
      BOOST_TEST_INFO(size << " of " << file.size() << " bytes of " << file.substr(1, 3));
      BOOST_TEST(failure_of(file.substr(0, size), tiny_part, size) != "no error");
    }
    BOOST_TEST(failure_of(file + "what a camera appends", tiny_part) == "no error");
  }
}

BOOST_AUTO_TEST_CASE(damage_that_would_make_pixels_up_is_an_error) {
  std::string file = jpeg(64, 64);
  expect_words(failure_of(file.erase(file.size() - 802, 800)), "premature end of data segment");
  file = jpeg(64, 64);
  file.replace(file.size() - 900, 12, std::string_view("\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0", 12));
  expect_words(failure_of(file), "bad Huffman code");
  file = jpeg(64, 64, {.restart_rows = 1});
  const std::size_t interval = file.find("\xff\xd0");
  expect_words(failure_of(file.erase(interval, file.find("\xff\xd1") - interval)), "premature end");
  file = png(64, 64);
  file[file.size() - 14] ^= 1;  // In the checksum of its pixels.
  expect_words(failure_of(file), "the PNG cannot be decoded");
}

BOOST_AUTO_TEST_CASE(any_changed_byte_gives_pixels_or_a_data_error) {
  levada::random_generator random(2);
  const image_options options{.height = 9, .width = 9, .crop = crop::random, .max_pixels = 1 << 16};
  int failures = 0;
  for (const std::string& file : every_kind(24, 20)) {
    for (int tries = 0; tries < 60; ++tries) {
      std::string damaged = file;
      damaged[random.below(tries % 2 == 0 ? file.size() : 40)] = static_cast<char>(random());
      failures += failure_of(damaged, options, random()) != "no error" ? 1 : 0;
    }
  }
  BOOST_TEST(failures > 300);
}

BOOST_AUTO_TEST_CASE(a_header_that_claims_too_much_is_refused) {
  std::string file = jpeg(16, 16);
  file.replace(file.find("\xff\xc0") + 5, 4, "\xff\x01\xff\x01");
  expect_words(failure_of(file), "at most 200000000 pixels, but has 65281 x 65281; raise");
  for (const std::string& each : every_kind(10, 10)) {
    expect_words(failure_of(each, {.max_pixels = 99}), "raise the option max_pixels");
    BOOST_TEST(failure_of(each, {.max_pixels = 100}) == "no error");
  }
  expect_words(failure_of(png(1'000'001, 1, {0, 1})), "sides must be from 1 to 1000000 pixels");
}

BOOST_AUTO_TEST_CASE(other_content_is_named) {
  expect_words(failure_of(""), "must be a JPEG, PNG or WebP, but is empty");
  expect_words(failure_of("GIF89a"), "but is a GIF");
  expect_words(failure_of("<!DOCTYPE html>"), "but is HTML");
  expect_words(failure_of("version https://git-lfs.github.com/spec/v1"), "a Git LFS pointer");
  for (const std::string& file : {jpeg(4, 4), png(4, 4), webp(4, 4)}) {
    expect_words(failure_of(file, {.colour = levada::colour::indices}), "must have a palette");
  }
  expect_words(failure_of(png(4, 4, {0, 16}), {.colour = levada::colour::indices}), "below 256");
}

BOOST_AUTO_TEST_CASE(damaged_exif_data_is_passed_over) {
  const std::string exif = exif_with(6);
  BOOST_TEST(orientation_in(exif).transposes);
  for (std::size_t size = 0; size < exif.size() - 4; ++size) {
    BOOST_TEST((orientation_in(exif.substr(0, size)) == orientation()));
  }
  std::string astray = exif;
  astray.replace(10, 4, "\xff\xff\xff\xff");
  const record upright = decoded(jpeg(8, 6));
  for (const std::string& each : {astray, exif_with(0), exif_with(9)}) {
    BOOST_TEST((decoded(jpeg(8, 6, {.exif = each})) == upright));
  }
  BOOST_TEST((decoded(jpeg(8, 6, {.exif = exif}), {.orient = false}) == upright));
}

BOOST_AUTO_TEST_CASE(options_that_cannot_work_are_refused_at_once) {
  const auto refusal = [](const image_options& options) {
    return message_from<levada::usage_error>([&] { return levada::decode_image("data", options); });
  };
  const auto real = levada::dtype::float32;
  expect_words(refusal({.height = 4}), "the option width must be given");
  expect_words(refusal({.height = 0, .width = 4}), "the option height must be from 1 to 65535");
  expect_words(refusal({.crop = crop::centre}), "the option crop needs a height and a width");
  expect_words(refusal({.valid = "ok"}), "the option valid needs a height and a width");
  expect_words(refusal({.type = levada::dtype::int32}), "but is int32");
  expect_words(refusal({.mean = {0.5, 0.5, 0.5}}), "the option mean needs the type float32");
  expect_words(refusal({.type = real, .deviation = {0.5}}), "above 0 for each channel");
  expect_words(refusal({.colour = levada::colour::indices, .type = real}), "uint8 for indices");
  expect_words(refusal({.area = {0.5, 0.2}}), "the option area");
  expect_words(refusal({.ratio = {0, 1}}), "the option ratio");
  expect_words(refusal({.centre_fraction = 2}), "the option centre_fraction");
  expect_words(refusal({.mask = "data"}), "another column");
  BOOST_TEST(refusal({.colour = levada::colour::grey, .type = real, .deviation = {0.5}}) ==
             "no error");
}

BOOST_AUTO_TEST_SUITE_END()
