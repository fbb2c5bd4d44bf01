#include <levada/image/read.hpp>

namespace levada {
namespace {

folder_options for_images(folder_options options) {
  if (options.endings.empty()) {
    options.endings = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp"};
  }
  options.name = options.name == folder_options().name ? "images" : options.name;
  return options;
}

}  // namespace

reader<record> read_images(const paths& folders, const folder_options& options) {
  return levada::read_folders(folders, for_images(options));
}

task<std::vector<std::string>> image_classes(const paths& folders, const folder_options& options) {
  return levada::folder_classes(folders, for_images(options));
}

}  // namespace levada
