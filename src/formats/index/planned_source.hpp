#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include <levada/reader/detail/stage.hpp>

#include "formats/file_reader.hpp"
#include "formats/format.hpp"
#include "formats/index/planning.hpp"

namespace levada::detail {

/// Neighbouring rows of one split.
struct row_span {
  std::size_t file = 0;
  file_split split;         ///< For a file's failure, it starts at the file's count of rows.
  std::uint64_t first = 0;  ///< Within the split.
  std::uint64_t count = 0;
  std::uint64_t ordinal = 0;  ///< Of the first, in the stage's output.
};

/// What all streams of one planned reader share: the files and their plans.
class planned_source {
 public:
  planned_source(std::shared_ptr<file_list> files, file_planner planner, file_settings settings,
                 const parsed_type* elements = nullptr) noexcept
      : files_(std::move(files)),
        planner_(std::move(planner)),
        settings_(std::move(settings)),
        elements_(elements) {}

  /// Lists and plans the files, unless that is done. Calls may overlap.
  task<void> prepare(stream_context* stream);
  /// Known once it is prepared.
  [[nodiscard]] std::optional<std::uint64_t> size() const noexcept;

  [[nodiscard]] const file_list& files() const noexcept { return *files_; }
  [[nodiscard]] const file_settings& settings() const noexcept { return settings_; }
  /// As in `format_traits`.
  [[nodiscard]] const parsed_type* elements() const noexcept { return elements_; }
  [[nodiscard]] const planned_file& operator[](std::size_t file) const { return planned_[file]; }

  /// The rows from element `index` to the end of its split. `index` must be below `size()`.
  [[nodiscard]] row_span find(std::uint64_t index) const noexcept;

  /// The first element from `index` on that is a file's failure, or else `automatic`.
  [[nodiscard]] std::uint64_t next_failure(std::uint64_t index) const noexcept;

  /// How many elements its latest stream has handed on or passed over.
  mutable std::atomic<std::uint64_t> elements_done{0};

 private:
  std::shared_ptr<file_list> files_;
  file_planner planner_;
  file_settings settings_;
  const parsed_type* elements_;

  async_mutex preparing_;
  std::atomic<bool> prepared_{false};  // Publishes the four below.
  std::vector<planned_file> planned_;
  std::vector<std::uint64_t> ends_;
  std::vector<std::uint64_t> failures_;
  std::uint64_t first_row_ = 0;  // Not 0 only where it has a part of one file.
};

/// Reads the rows of a prepared source that `how` picks, or all. Its elements are those of its
/// recipe: records, or `row_references`.
std::unique_ptr<stage> open_planned_stage(const opening& how, const planned_source& source);

}  // namespace levada::detail
