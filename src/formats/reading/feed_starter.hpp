#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include <levada/reader/detail/stage.hpp>

#include "formats/reading/file_lane.hpp"

namespace levada::detail {

/// Starts the feeds of one stream of a reader, and decides how much each may read and hold. It also
/// starts the next few files early, which hides their opening and lets several be decompressed at
/// once. `stop` must be awaited before it is destroyed.
class feed_starter {
 public:
  feed_starter(const opening& how, file_source& source);

  /// The file that comes at `number` in this stream's order, by which all here is counted.
  [[nodiscard]] const file_entry& file(std::uint64_t number) const noexcept {
    return source_.files()[listed_at(number)];
  }

  /// How many files are read at once.
  [[nodiscard]] std::uint64_t lanes() const noexcept { return lanes_; }
  [[nodiscard]] std::uint64_t block_bytes() const noexcept { return settings_.block_bytes; }

  /// The feed of `file` from `offset`. It may be one that was started early.
  std::unique_ptr<file_feed> feed_of(const file_position& from);

  /// Starts some files from `first` on: enough to keep the threads busy, and more if they are
  /// small.
  void start_ahead(std::uint64_t first);

  /// The consumer has had to wait for `bytes` to be decompressed. The files ahead may then get that
  /// much further, so they each keep a thread busy, while a slow consumer costs no memory.
  void extend_lead(std::uint64_t bytes);

  /// After a lack of descriptors: starts no more files early.
  void give_up_ahead() noexcept { affordable_files_ = 0; }

  /// Stops the files that were started early.
  task<void> stop();

 private:
  std::unique_ptr<file_feed> start(const file_position& from);
  [[nodiscard]] std::size_t listed_at(std::uint64_t number) const noexcept {
    return shuffled_.empty() ? number : shuffled_[number];
  }

  stream_context& context_;
  file_source& source_;
  std::shared_ptr<file_sizes> sizes_;
  file_settings settings_;
  feed_options options_;
  std::uint64_t threads_;  // This and the next are its share among the lanes of `shard_lanes`.
  std::uint64_t memory_limit_;
  std::uint64_t lanes_;
  std::vector<std::size_t> shuffled_;  // Empty if the files come as they are listed.

  std::deque<std::unique_ptr<file_feed>> ahead_;
  std::uint64_t first_ahead_ = 0;  // The file of the first of those.
  std::uint64_t affordable_files_;
  std::uint64_t extra_files_ = 0;  // This reader's part of `stream_context::extra_files`.
  std::uint64_t lead_ = 0;         // What each file ahead may hold.
};

}  // namespace levada::detail
