#include "image/decode.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/stages/map.hpp>

#include "image/render.hpp"
#include "image/tensor_writer.hpp"

namespace levada {
namespace detail::images {
namespace {

tensor_format mask_format() { return {.colour = colour::indices}; }

/// Decodes one column, and gives the size that its image had upright. Equal sizes and generators
/// give equal crops.
extent decode_column(record& row, const std::string& column, const image_options& options,
                     const tensor_format& format, random_generator random) {
  if (row.is_null(column)) {
    throw data_error("the image must have a value, but is null");
  }
  // The pixels are written straight into the record, where they take the place of these bytes.
  const buffer bytes = buffer::copy_of(row.bytes(column));
  const bool indices = format.colour == colour::indices;
  const std::unique_ptr<image_file> file =
      open_image({bytes.as<char>().data(), bytes.size()},
                 indices ? pixel_values::indices : pixel_values::colours, options.max_pixels);
  file->turn = options.orient ? file->turn : orientation();

  const framing frame = choose_framing(file->upright_size(), options, random);
  tensor_writer out(allocate_tensor(row, column, frame.size(), format), frame.size(), format,
                    frame.y.flipped);
  render(*file, frame,
         {.filter = indices ? resize_filter::nearest : options.filter,
          .grey = format.colour == colour::grey,
          .draft = options.draft && !indices},
         out);
  return file->upright_size();
}

void make_blank(const image_settings& settings, record& row) {
  const extent size{settings.options.width, settings.options.height};
  std::ranges::fill(allocate_tensor(row, settings.column, size, settings.format), std::byte{0});
  if (!settings.mask.empty()) {
    std::ranges::fill(allocate_tensor(row, settings.mask, size, mask_format()), std::byte{0});
  }
}

}  // namespace

std::string name_of(const record& row) {
  constexpr std::array<std::string_view, 9> names{"path", "__key__", "filename", "file_name", "key",
                                                  "url",  "id",      "image_id", "name"};
  for (const std::string_view wanted : names) {
    for (const field& each : row.schema()) {
      const std::string_view name = each.name();
      const dtype element = each.type().element();
      if (name.substr(name.find_last_of("./") + 1) != wanted || row.is_null(name)) {
        continue;
      }
      if (element == dtype::text || element == dtype::bytes) {
        const std::vector<std::string_view> texts = row.texts(name);
        if (texts.size() == 1 && !texts.front().empty()) {
          return std::string(texts.front().substr(0, 1024));
        }
      } else if (element == dtype::int64 && row.values<std::int64_t>(name).size() == 1) {
        return fmt::format("{} {}", name, row.values<std::int64_t>(name).front());
      }
    }
  }
  return {};
}

record decode_record(const image_settings& settings, record row, random_generator random) {
  const std::string* column = &settings.column;
  bool is_valid = true;
  try {
    const extent size = decode_column(row, *column, settings.options, settings.format, random);
    if (!settings.mask.empty()) {
      column = &settings.mask;
      if (const extent own = decode_column(row, *column, settings.options, mask_format(), random);
          own != size) {
        throw data_error(fmt::format("the mask must be {} x {} as its image is, but is {} x {}",
                                     size.width, size.height, own.width, own.height));
      }
    }
  } catch (const data_error& failure) {
    if (settings.valid.empty()) {
      const std::string name = name_of(row);
      throw data_error(fmt::format("{}{}column \"{}\": {}", name, name.empty() ? "" : ": ", *column,
                                   marked_message(failure)));
    }
    make_blank(settings, row);
    is_valid = false;
  }
  if (!settings.valid.empty()) {
    row.set(settings.valid, is_valid);
  }
  return row;
}

}  // namespace detail::images

reader<record> detail::image_adaptor::attach(const reader<record>& source) const {
  const auto decode = [settings = settings_](record row, random_generator& random) {
    return images::decode_record(*settings, std::move(row), random);
  };
  const std::string arguments = settings_->arguments();
  return source | levada::map(decode, {.parallel = settings_->options.parallel,
                                       .seed = settings_->options.seed,
                                       .name = "decode_image",
                                       .arguments = arguments});
}

detail::image_adaptor decode_image(std::string column, const image_options& options) {
  return detail::image_adaptor(
      std::make_shared<const detail::image_settings>(std::move(column), options));
}

}  // namespace levada
