#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <mutex>
#include <span>
#include <unordered_map>

#include "formats/index/planned_source.hpp"

namespace levada::detail {

/// `count` elements with neighbouring ordinals: records, the last rows of `columns`, or failures.
struct fetched_run {
  std::uint64_t ordinal = 0;
  std::uint64_t count = 0;
  run records{run_type_of<record>};
  std::shared_ptr<const record_batch> columns = nullptr;
  std::exception_ptr failure = nullptr;
  bool breaks = false;  ///< The failure is not that of one record.
};

struct fetch_result {
  std::deque<fetched_run> runs;
  /// In place of the runs, if a plan has divided a split: the wanted rows again, by its parts.
  std::vector<row_span> divided;
};

/// What the splits of one fetch share, as far as they have been costed.
struct fetch_tally {
  std::vector<byte_range> ranges;  ///< Scratch memory.
  /// The file and the number of the zstd frame in which the latest split ends.
  std::optional<std::pair<std::size_t, std::size_t>> frame;
  /// For decompressing one frame at a time.
  std::uint64_t frame_bytes = 0;
};

/// Fetches and decodes any rows of a planned source, with many requests in flight. It keeps files
/// open between calls, but never more than half of what the process may.
class split_fetcher {
 public:
  split_fetcher(const planned_source& source, bool columns, stream_context& context);

  /// How many calls of `fetch` may run at once.
  [[nodiscard]] std::size_t most_calls() const noexcept { return most_calls_; }

  /// The memory that fetching and decoding the split of `rows` adds, beside `tally.frame_bytes`.
  [[nodiscard]] std::uint64_t cost_of(const row_span& rows, fetch_tally& tally) const;
  /// Whether the split of `rows` starts in the zstd frame in which the one before ends.
  [[nodiscard]] bool shares_frame(const row_span& rows, fetch_tally& tally) const;

  task<fetch_result> fetch(std::span<const row_span> wanted);

 private:
  class call;

  /// Throws `data_error` if the file is no longer as it was planned.
  task<std::shared_ptr<byte_source>> open(std::size_t file);
  std::shared_ptr<byte_source> find_kept(std::size_t file);
  void keep(std::size_t file, std::shared_ptr<byte_source> opened);
  /// Closes the kept files, and keeps fewer from then on.
  void keep_fewer();

  const planned_source& source_;
  bool columns_;
  call_gate& gate_;
  request_limits limits_;  // For one call.
  std::size_t most_calls_;

  std::atomic<std::size_t> most_kept_;
  std::atomic<std::size_t> calls_with_files_{0};
  std::atomic<std::uint64_t> opens_{0};
  std::vector<async_mutex> opening_;  // For distant files, so that calls do not each open the same.
  std::mutex mutex_;
  std::unordered_map<std::size_t, std::shared_ptr<byte_source>> kept_;
};

}  // namespace levada::detail
