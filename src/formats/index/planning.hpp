#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include <levada/formats/planned_format.hpp>
#include <levada/reader/detail/context.hpp>

#include "formats/compression/zstd_frames.hpp"
#include "formats/reading/file_list.hpp"
#include "formats/zip/unpacked_source.hpp"

namespace levada::detail {

class link_resolver;

struct planned_file {
  source_identity identity;  ///< When its metadata was read.
  std::unique_ptr<file_plan> plan;
  /// Damage that hides the rest of the file, or all of it if there is no plan. It is one more
  /// element, after the rows.
  std::exception_ptr failure;
  /// Whether to await `locate` and `prepare`. An index has a split for each record, and needs
  /// neither.
  bool locates = false;
  /// Of an indexed file whose records may have links. The plan owns it.
  link_resolver* links = nullptr;
  /// The plan's ranges count the bytes of this view of the file, if there is one, and then those of
  /// these frames after decompression, if there are any.
  source_view view;
  frame_table frames;

  [[nodiscard]] std::uint64_t rows() const noexcept { return plan ? plan->rows() : 0; }
};

/// Plans each of a reader's own files, once they are listed. It is given the stream that waits for
/// them, or null. What it throws ends that stream.
using file_planner = std::function<task<std::vector<planned_file>>(stream_context*)>;

/// Asks `format` about several files at once. See `planned_options::unify_all_ranks`.
file_planner format_planner(std::shared_ptr<const file_list> files,
                            std::shared_ptr<const planned_format> format, bool all_ranks);

/// Awaits `work` for each number below `count`, up to `at_once` at a time.
task<void> for_each_number(std::size_t count, std::size_t at_once,
                           const std::function<task<void>(std::size_t)>& work);

}  // namespace levada::detail
