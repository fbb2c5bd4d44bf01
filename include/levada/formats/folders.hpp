#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <levada/async/task.hpp>
#include <levada/data/record.hpp>
#include <levada/formats/file_options.hpp>
#include <levada/formats/paths.hpp>

namespace levada {

struct folder_options {
  /// Reads only the files whose names end so, in any letter case: `{".wav", ".flac"}`.
  name_list endings = {};
  /// The classes, in the order of their labels, for a data set that may lack some. A folder that is
  /// not among them is an error. By default they are the folders that have a file to read, sorted.
  name_list classes = {};
  /// How many levels of folders make the name of a class. With 0, there are no labels.
  natural class_depth = 1;
  /// Bypasses the page cache.
  bool direct = false;
  natural max_record_bytes = detail::default_max_record_bytes;
  /// Reads the files in a random order, which the seed and the epoch decide, as `permute` does.
  bool shuffle_files = false;
  natural shuffle_seed = 0;
};

/// A record for each file at any depth in `folders`: its `path`, the `label` of the class folder
/// that it is in, and all its bytes as `data`. Hidden files and folders are passed over. If no file
/// is in a class folder, there is no `label`.
///
/// The files come class by class. The reader is indexed, and opens only the files that are wanted.
reader<record> read_folders(const paths& folders, const folder_options& options = {});

/// The name of each label of `read_folders`. It lists the folders anew.
task<std::vector<std::string>> folder_classes(const paths& folders,
                                              const folder_options& options = {});

/// `read_folders` for images. By default the endings are .jpg, .jpeg, .jpe, .jfif, .png and .webp.
/// `decode_image` makes pixels of `data`.
reader<record> read_images(const paths& folders, const folder_options& options = {});

/// The name of each label of `read_images`. It lists the folders anew.
task<std::vector<std::string>> image_classes(const paths& folders,
                                             const folder_options& options = {});

}  // namespace levada
