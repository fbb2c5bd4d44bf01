#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <levada/async/task.hpp>
#include <levada/io/file.hpp>

namespace levada::detail {

/// Where a file waits until it is whole.
enum class draft_kind : unsigned char {
  unnamed,  ///< Nowhere that a crash would leave it.
  named,    ///< At ".NAME.partial", where a later process finds it.
};

/// A file that appears at its path whole or not at all, or else a pipe or device written in place.
/// Destroying it before `publish` removes the draft, unless `keep_draft` was called.
class output_file {
 public:
  output_file(std::string path, bool overwrite, draft_kind kind)
      : path_(std::move(path)), overwrite_(overwrite), kind_(kind) {}
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file();

  /// Starts from nothing. Fails with `EEXIST` if it would have to replace a file, and may not.
  task<void> create();

  /// Continues a named draft, and drops what it has beyond `size`.
  task<void> continue_at(std::uint64_t size);

  /// Finds out which file the path stands for, and so where its named draft would be.
  task<std::string> locate_draft();

  [[nodiscard]] bool in_place() const noexcept { return in_place_; }

  task<void> write(std::string_view bytes);
  [[nodiscard]] task<void> sync() const { return file_.sync(); }

  /// Makes a named draft outlast this object, and a loss of power.
  task<void> keep_draft();

  /// After `sync`: gives the file its name, durably.
  task<void> publish();

 private:
  task<std::optional<file_status>> resolve();
  task<void> open_draft(std::uint64_t size);
  [[noreturn]] void refuse_to_replace() const;

  std::string path_;
  bool overwrite_;
  draft_kind kind_;
  std::string draft_path_;  // Empty unless there is a file of ours under this name.
  bool keeps_draft_ = false;
  bool in_place_ = false;
  file file_;
  std::uint64_t size_ = 0;
};

}  // namespace levada::detail
