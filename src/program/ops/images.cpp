// Decoding images.

#include <algorithm>

#include <fmt/format.h>

#include <levada/image/decode.hpp>

#include "program/ops/declare.hpp"
#include "program/words.hpp"

namespace levada::detail::programs {
namespace {

/// A single number stands for all.
template <std::size_t Count>
void take_numbers(const op_call& call, std::string_view name, std::array<double, Count>& numbers) {
  if (call[name].is(program_type::null)) {
    return;
  }
  const auto& given = call[name].as<program_value::list>();
  if (given.size() != 1 && given.size() != Count) {
    throw usage_error(
        fmt::format("{} must have 1 or {} numbers, but has {}", cite(name), Count, given.size()));
  }
  for (std::size_t at = 0; at < Count; ++at) {
    numbers[at] = given[at % given.size()].number();
  }
}

program_value attach_decoding(op_call& call) {
  constexpr std::array types{dtype::uint8, dtype::float32, dtype::float16, dtype::bfloat16};
  const auto text_or_none = [&](std::string_view name) {
    return call[name].is(program_type::null) ? std::string_view() : text_in(call, name);
  };
  image_options options{
      .height = count_in(call, "height"),
      .width = count_in(call, "width"),
      .crop = static_cast<crop>(choice_in(call, "crop", {"none", "centre", "random"})),
      .flip = flag_in(call, "flip"),
      .flip_vertically = flag_in(call, "flip_vertically"),
      .seed = count_in(call, "seed"),
      .filter =
          static_cast<resize_filter>(choice_in(call, "filter", {"bilinear", "bicubic", "nearest"})),
      .colour = static_cast<colour>(choice_in(call, "colour", {"rgb", "grey", "indices"})),
      .channels_first = flag_in(call, "channels_first"),
      .type = types.at(choice_in(call, "type", {"uint8", "float32", "float16", "bfloat16"})),
      .centre_fraction = call["centre_fraction"].number(),
      .orient = flag_in(call, "orient"),
      .draft = flag_in(call, "draft"),
      .mask = text_or_none("mask"),
      .valid = text_or_none("valid"),
      .max_pixels = count_in(call, "max_pixels"),
      .parallel = count_in(call, "parallel")};
  take_numbers(call, "mean", options.mean);
  take_numbers(call, "deviation", options.deviation);
  take_numbers(call, "area", options.area);
  take_numbers(call, "ratio", options.ratio);
  return call.input().as<reader<record>>() | levada::decode_image(text_in(call, "column"), options);
}

}  // namespace

void add_image_ops(op_table& table) {
  using enum attribute_type;
  const auto records = program_type::record_reader;
  table.heading = "Images";
  const image_options usual;
  add_stage(
      table,
      {"decode_image",
       "Replaces the JPEG, PNG or WebP file in a column by its pixels.",
       {needed("column", text, "The column of bytes"),
        {"height", count, "Of the result; by default each image's own"},
        {"width", count, "Of the result; by default each image's own"},
        {"crop", text, "The part to resize: none for all, centre or random", "none"},
        off_by_default("flip", "Mirrors half of the images from left to right"),
        off_by_default("flip_vertically", "Turns half of the images upside down"),
        {"seed", count, "With the epoch, it decides the crops and the flips", 0},
        {"filter", text, "For resizing: bilinear, bicubic or nearest", "bilinear"},
        {"colour", text, "What a pixel gives: rgb, grey, or indices for a mask", "rgb"},
        off_by_default("channels_first", "Gives the shape [channels, height, width]"),
        {"type", text, "uint8; or float32, float16 or bfloat16, from 0 to 1", "uint8"},
        {"mean", numbers, "For each channel, what is taken off those floats"},
        {"deviation", numbers, "For each channel, what they are then divided by"},
        {"area", numbers, "The least and most of the area in a random crop (0.08 and 1)"},
        {"ratio", numbers, "Its least and most width over height (3/4 and 4/3)"},
        {"centre_fraction", attribute_type::number,
         "How much of the shorter side a centre crop keeps", usual.centre_fraction},
        {"orient", attribute_type::flag, "Turns an image upright, as its EXIF data says", true},
        off_by_default("draft", "Decodes a large JPEG at a smaller scale, which is faster"),
        {"mask", text, "Another column, decoded as indices with the same crop and flips"},
        {"valid", text, "A column to add; a bad image then gives zeros, and false there"},
        tuning({"max_pixels", count, "A larger image is an error", usual.max_pixels.value()}),
        tuning({"parallel", count, "Images at once; by default it follows the load"})},
       records,
       records},
      attach_decoding, columns_are::changed);
}

}  // namespace levada::detail::programs
