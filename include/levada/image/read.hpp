#pragma once

#include <string>
#include <vector>

#include <levada/formats/folders.hpp>

namespace levada {

/// `read_folders` for images: a record of `path`, `label` and `data` for each. By default the
/// endings are .jpg, .jpeg, .jpe, .jfif, .png and .webp. `decode_image` makes pixels of `data`.
reader<record> read_images(const paths& folders, const folder_options& options = {});

/// The name of each label of `read_images`. It lists the folders anew.
task<std::vector<std::string>> image_classes(const paths& folders,
                                             const folder_options& options = {});

}  // namespace levada
