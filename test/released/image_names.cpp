#include "released/names.hpp"

namespace user {

void class_folders(const levada::paths& folders) {
  const levada::folder_options options{.endings = {".wav"},
                                       .classes = {"cat", "dog"},
                                       .class_depth = 2,
                                       .direct = true,
                                       .max_record_bytes = 1024,
                                       .shuffle_files = true,
                                       .shuffle_seed = 1};
  are<levada::reader<levada::record>>(
      levada::read_folders(folders), levada::read_folders(folders, options),
      levada::read_images(folders), levada::read_images(folders, options));
  are<levada::task<std::vector<std::string>>>(
      levada::folder_classes(folders), levada::folder_classes(folders, options),
      levada::image_classes(folders), levada::image_classes(folders, options));
}

void decoded_images(const levada::reader<levada::record>& files) {
  const levada::image_options options{.height = 224,
                                      .width = 224,
                                      .crop = levada::crop::random,
                                      .flip = true,
                                      .flip_vertically = true,
                                      .seed = 1,
                                      .filter = levada::resize_filter::bilinear,
                                      .colour = levada::colour::rgb,
                                      .channels_first = true,
                                      .type = levada::dtype::float32,
                                      .mean = {0.5, 0.5, 0.5},
                                      .deviation = {0.25, 0.25, 0.25},
                                      .area = {0.5, 1},
                                      .ratio = {0.5, 2},
                                      .centre_fraction = 1,
                                      .orient = false,
                                      .draft = true,
                                      .mask = "mask",
                                      .valid = "valid",
                                      .max_pixels = 1'000'000,
                                      .parallel = 4};
  use(levada::crop::none, levada::crop::centre, levada::resize_filter::bicubic,
      levada::resize_filter::nearest, levada::colour::grey, levada::colour::indices);
  are<levada::reader<levada::record>>(files | levada::decode_image("data"),
                                      files | levada::decode_image("data", options));
}

void stages_of_your_own(const levada::reader<levada::record>& files) {
  const auto fill = [](levada::record row) {
    are<std::span<float>>(row.allocate_values<float>("values", {2, 3}));
    return row;
  };
  use(files | levada::map(fill, {.name = "fill", .arguments = "2 x 3"}));
}

}  // namespace user
