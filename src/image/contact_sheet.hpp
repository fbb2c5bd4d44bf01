#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <levada/data/record.hpp>

namespace levada::detail::images {

struct sheet_options {
  /// By default, the first that looks like an image.
  std::string column = {};
  /// The side of a tile. A larger image is shrunk to fit, and a much smaller one is magnified.
  std::size_t tile = 224;
  std::size_t tiles_in_row = 8;
};

struct contact_sheet {
  std::string png;
  /// For each tile: its record's name and label, and what is wrong with an image that is missing.
  std::vector<std::string> captions;
};

/// The images of `records` side by side. Each is a file or a tensor. `records` must not be empty.
contact_sheet make_contact_sheet(std::span<const record> records, const sheet_options& options);

}  // namespace levada::detail::images
