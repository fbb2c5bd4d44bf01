#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace levada::fuzz {

struct target {
  std::string_view name;
  /// Aborts, or lets an exception out, if `input` shows a fault.
  void (*run)(std::string_view input);
  /// Valid inputs to start from.
  std::vector<std::string> (*seeds)();
};

std::vector<target> file_targets();
std::vector<target> element_targets();
std::vector<target> image_targets();
std::vector<target> parquet_targets();
std::vector<target> state_targets();
target program_target();

/// Prints `what` and aborts, unless it `holds`.
void require(bool holds, std::string_view what);

/// The path of a file in memory that now has `bytes`. Every call gives the same file.
std::string file_of(std::string_view bytes);

}  // namespace levada::fuzz
