#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <levada/async/mutex.hpp>
#include <levada/base/rank.hpp>
#include <levada/formats/paths.hpp>
#include <levada/io/detail/storage.hpp>
#include <levada/reader/detail/file_sizes.hpp>

namespace levada::detail {

class stream_context;
class zip_storage;

/// The files of a reader, which are listed once for all its streams.
class file_list {
 public:
  /// Drops or reorders the files that the patterns match, before they are divided among the ranks.
  using arrangement = std::function<void(std::vector<file_entry>& found)>;

  /// Lists the files if their storage need not wait for that. `may_divide` says that the reader can
  /// take a `part` of a file.
  explicit file_list(paths wanted, bool may_divide = false, arrangement arrange = {});

  /// Lists them unless that is done. Calls may overlap. Each stream that reads them calls it, and
  /// then shows the storage's retries.
  task<void> list(stream_context* stream = nullptr);
  [[nodiscard]] bool listed() const noexcept { return listed_.load(); }
  /// Whether checkpoints from `sizes` name the files. See `file_sizes::knows_late_lists`.
  [[nodiscard]] bool is_known_to(file_sizes& sizes) const noexcept;
  /// For a checkpoint: their count, total size and a digest, as one stream has found them.
  [[nodiscard]] std::string describe(file_sizes& sizes) const;

  [[nodiscard]] const paths& wanted() const noexcept { return wanted_; }
  [[nodiscard]] const std::shared_ptr<storage>& store() const noexcept { return store_; }
  /// Whether each request to its storage takes long.
  [[nodiscard]] bool is_distant() const noexcept { return store_->limits().gap_bytes != 0; }
  [[nodiscard]] bool has_pipe() const noexcept { return has_pipe_; }

  /// Once listed: the files of every rank, and those of this one.
  [[nodiscard]] const std::vector<file_entry>& all() const noexcept { return all_; }
  [[nodiscard]] const std::vector<file_entry>& own() const noexcept { return own_; }
  /// Which of all the files is the first of its own.
  [[nodiscard]] std::size_t first_own() const noexcept { return first_own_; }
  /// With more ranks than files it has one file, and this is its place among that file's ranks.
  [[nodiscard]] process_rank part() const noexcept { return part_; }

 private:
  void keep(std::vector<file_entry> found);
  void find_part();

  paths wanted_;
  arrangement arrange_;
  std::shared_ptr<storage> store_;
  std::shared_ptr<zip_storage> zips_;  // `store_`, if a pattern may lead into a zip.
  bool lists_late_ = true;
  bool has_pipe_ = false;
  bool may_divide_;
  async_mutex listing_;
  std::atomic<bool> listed_{false};  // Publishes the four below.
  std::vector<file_entry> all_;
  std::vector<file_entry> own_;
  std::size_t first_own_ = 0;
  process_rank part_;
};

/// `total * part / parts`, without an overflow.
std::uint64_t portion_of(std::uint64_t total, std::uint64_t part, std::uint64_t parts) noexcept;

/// The numbers of this rank's files, as a part of the stage after them.
reader<std::int64_t> indices_of(const std::shared_ptr<file_list>& found);

/// A digest of the names below the folder that the files share, so that moving it changes nothing.
std::uint64_t digest_of_names(std::span<const file_entry> files);

/// Notes that a stream reads file `index` at this size. Throws a `checkpoint_error` if the stream
/// resumes a checkpoint that names another size.
void note_size(std::span<const file_entry> files, std::size_t index, std::uint64_t size,
               file_sizes& sizes);

}  // namespace levada::detail
