// decode_image in a chain.

#include <algorithm>

#include <fmt/format.h>

#include "image/image_test.hpp"

BOOST_AUTO_TEST_SUITE(stage)

using namespace levada::test::images;
using levada::crop;
using levada::image_options;
using levada::record;
using levada::task;
using levada::test::temporary_folder;
using records = std::vector<record>;

namespace {

constexpr image_options augmenting{.height = 6, .width = 6, .crop = crop::random, .flip = true};

/// 24 equal images, but that the one in every `bad_every` is cut short.
std::string write_photos(const temporary_folder& folder, int bad_every = 100) {
  const std::string file = jpeg(32, 24);
  for (int number = 1; number <= 24; ++number) {
    folder.write(fmt::format("{}/{:02}.jpg", number % 3, number),
                 file.substr(0, number % bad_every == 0 ? 700 : file.size()));
  }
  return folder.path();
}

std::string failure_with(const record& row, const image_options& options = {}) {
  return message_from<levada::data_error>([&] {
    return levada::detail::images::decode_record({"data", options}, row,
                                                 levada::random_generator(0));
  });
}

}  // namespace

LEVADA_TEST(the_pixels_depend_on_the_element_the_seed_and_the_epoch_alone) {
  const temporary_folder folder;
  const auto files = levada::read_images(write_photos(folder)) | levada::take(8);
  const auto pass = [&](int parallel, int seed, int epoch) {
    image_options options = augmenting;
    options.parallel = parallel;
    options.seed = seed;
    return levada::collect((files | levada::decode_image("data", options)).open({.epoch = epoch}));
  };
  const records first = co_await pass(1, 0, 0);
  const records in_parallel = co_await pass(4, 0, 0);
  const records other_seed = co_await pass(1, 1, 0);
  const records other_epoch = co_await pass(1, 0, 1);
  BOOST_TEST(first[0].schema().to_string() == "path: text, label: int64, data: uint8[6,6,3]");
  BOOST_TEST((first == in_parallel));
  BOOST_TEST((first != other_seed));
  BOOST_TEST((first != other_epoch));
  BOOST_TEST(!std::ranges::equal(first[0].values<std::uint8_t>("data"),
                                 first[1].values<std::uint8_t>("data")));
}

BOOST_AUTO_TEST_CASE(a_resume_on_other_ranks_gives_the_same_crops_and_marks_the_same_bad_images) {
  const temporary_folder folder;
  levada::runtime runtime;
  image_options options = augmenting;
  options.valid = "valid";
  const auto files = levada::read_images(write_photos(folder, 5)) | levada::permute();
  const auto share = [&](int rank, int world) {
    return files | levada::shard(rank, world) | levada::decode_image("data", options);
  };
  const records whole = runtime.block_on(levada::collect(share(0, 1)));
  for (const record& row : whole) {
    const std::string_view path = row.text("path");
    const auto pixels = row.values<std::uint8_t>("data");
    const bool is_bad = path.ends_with("0.jpg") || path.ends_with("5.jpg");
    BOOST_TEST(row.get<bool>("valid") == !is_bad);
    BOOST_TEST((std::ranges::count(pixels, 0) == std::ssize(pixels)) == is_bad);
  }
  auto before = runtime.iterate(share(1, 2) | levada::batch(3));
  before.next();
  for (std::size_t rank = 0; rank < 3; ++rank) {
    const auto after = share(static_cast<int>(rank), 3) | levada::batch(6);
    const records rest =
        runtime.iterate(after, {.from = before.checkpoint()}).next().value().to_records();
    BOOST_TEST_REQUIRE(rest.size() == 6U);
    for (std::size_t at = 0; at < rest.size(); ++at) {
      BOOST_TEST((rest[at] == whole[6 + rank + (3 * at)]));
    }
  }
}

BOOST_AUTO_TEST_CASE(lanes_drop_bad_images_and_still_resume_on_other_ranks) {
  const temporary_folder folder;
  levada::runtime runtime;
  const auto report = [](const std::exception& /*failure*/) {};
  const auto files = levada::read_images(write_photos(folder, 5)) | levada::permute();
  const auto lane = [=](int index, int count) {
    return files | levada::shard(index, count) | levada::decode_image("data", augmenting) |
           levada::skip_errors(report) | levada::repeat();
  };
  const auto share = [&](int rank, int world) { return levada::shard_lanes(6, lane, rank, world); };
  const records whole = runtime.block_on(levada::collect(share(0, 1) | levada::take(42)));
  std::vector<levada::checkpoint> saved;
  for (int rank = 0; rank < 2; ++rank) {
    auto before = runtime.iterate(share(rank, 2) | levada::batch(6));
    before.next();
    saved.push_back(before.checkpoint());
  }
  const levada::checkpoint merged = levada::checkpoint::merge(saved);
  for (int rank = 0; rank < 3; ++rank) {
    auto after = runtime.iterate(share(rank, 3) | levada::batch(10), {.from = merged});
    const records rest = after.next().value().to_records();
    BOOST_TEST_REQUIRE(rest.size() == 10U);
    for (std::size_t at = 0; at < rest.size(); ++at) {
      BOOST_TEST((rest[at] == whole[12 + rank + (3 * at)]));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_checkpoint_is_refused_for_other_pixels_but_not_for_other_tuning) {
  const temporary_folder folder;
  levada::runtime runtime;
  const auto files = levada::read_images(write_photos(folder));
  auto first = runtime.iterate(files | levada::decode_image("data", augmenting));
  first.next();
  BOOST_TEST(first.stats().stages.at(1).name == "decode_image");
  const auto resuming = [&](auto change) {
    image_options options = augmenting;
    change(options);
    return message_from<levada::checkpoint_error>([&] {
      return (files | levada::decode_image("data", options)).open({.from = first.checkpoint()});
    });
  };
  expect_words(resuming([](image_options& each) { each.width = 7; }), "width 7");
  expect_words(resuming([](image_options& each) { each.area[0] = 0.5; }), "area");
  expect_words(resuming([](image_options& each) { each.seed = 3; }), "seed 3");
  BOOST_TEST(resuming([](image_options& each) { each.parallel = each.max_pixels = 3; }) ==
             "no error");
}

LEVADA_TEST(a_bad_image_fails_alone_and_its_error_names_its_file) {
  const temporary_folder folder;
  std::vector<std::string> errors;
  const auto note = [&](const std::exception& failure) { errors.emplace_back(failure.what()); };
  const auto good = levada::read_images(write_photos(folder, 13)) |
                    levada::decode_image("data", augmenting) | levada::skip_errors(note);
  const records rows = co_await levada::collect(good);
  BOOST_TEST(rows.size() == 23U);
  BOOST_TEST_REQUIRE(errors.size() == 1U);
  BOOST_TEST(errors[0] == folder / "1/13.jpg" + ": column \"data\": the JPEG is cut short");
}

BOOST_AUTO_TEST_CASE(an_error_names_the_key_that_each_format_has) {
  const std::vector<std::string> listed{"b.jpg"};
  expect_words(failure_with(with_file("", record().set("__key__", "n01/7"))), "n01/7: column");
  expect_words(failure_with(with_file("", record().set("image.path", "a.jpg"))), "a.jpg: column");
  expect_words(failure_with(with_file("", record().set("image/filename", listed))),
               "b.jpg: column");
  expect_words(failure_with(with_file("", record().set("id", std::int64_t{4}))), "id 4: column");
  expect_words(failure_with(with_file("").set_null("data")), "must have a value, but is null");
}

BOOST_AUTO_TEST_CASE(a_mask_must_have_the_size_of_its_image) {
  const record row = with_file(png(8, 5, {3, 8}), with_file(jpeg(8, 6)), "mask");
  expect_words(failure_with(row, {.mask = "mask"}),
               "column \"mask\": the mask must be 8 x 6 as its image is, but is 8 x 5");
  const record blank = levada::detail::images::decode_record(
      {"data", {.height = 2, .width = 3, .mask = "mask", .valid = "ok"}}, row,
      levada::random_generator(0));
  BOOST_TEST(blank.schema().to_string() == "data: uint8[2,3,3], mask: uint8[2,3], ok: bool");
  BOOST_TEST(!blank.get<bool>("ok"));
}

BOOST_AUTO_TEST_SUITE_END()
