#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "formats/reading/chunk_pipe.hpp"
#include "formats/reading/file_source.hpp"
#include "formats/reading/split_cutter.hpp"
#include "reader/ordered_queue.hpp"

namespace levada::detail {

/// What came of one split of a file, or the end of the file.
struct fed_split {
  std::vector<parsed_split::parsed_run> runs;
  std::uint64_t offset = 0;  ///< Of the split; at the end, of the record that broke the file.
  std::uint64_t size = 0;
  std::uint64_t stored_end = 0;
  bool compressed = false;
  frame_start frame;  ///< The zstd frame in which the split ends.

  /// For text: line ends in the file's header, in the split, and before each run's failure.
  std::uint64_t header_lines = 0;
  std::uint64_t lines = 0;
  std::vector<std::uint64_t> failure_lines;

  bool last = false;
  /// Why the file ends early. A `data_error` has only the cause.
  std::exception_ptr failure;
};

struct feed_options {
  std::uint64_t start = 0;  ///< As for `split_cutter`.
  frame_start frame;        ///< The zstd frame in which `start` lies, if that is known.
  bool columns = false;
  bool drainable = false;
  /// What it may hold before the consumer takes a split, and more for a compressed file.
  std::uint64_t plain_bytes = 0;
  std::uint64_t compressed_bytes = 0;
  /// The most memory that parsing one split may take, unless one record needs more.
  std::uint64_t split_bytes = 0;
  /// What a record takes besides its values.
  std::uint64_t record_bytes = 0;
  /// For reading plain files. A compressed one is read beside the others, and has its own.
  std::shared_ptr<time_account> reading_time;
  std::function<void(std::uint64_t size)> on_open;
};

/// Reads one file of a framed format. It finds the splits in order, parses several at once, and
/// gives them to one consumer. `stop` must be awaited before it is destroyed.
class file_feed final : entry_source {
 public:
  /// Starts at once. The arguments must outlive it.
  file_feed(stream_context& context, file_source& source, const file_entry& entry,
            const file_settings& settings, feed_options options);

  /// The next split, if it is parsed. Its memory counts until the next call.
  std::optional<fed_split> try_take();
  /// The bytes of the split that was taken last.
  [[nodiscard]] std::uint64_t taken_bytes() const noexcept { return taken_bytes_; }

  /// Waits until `try_take` gives a split.
  task<bool> wait() { return queue_.wait(); }

  /// Lets it hold `bytes` before the consumer takes a split.
  void allow_bytes(std::uint64_t bytes) { queue_.allow_bytes(bytes); }

  task<void> stop() { return queue_.stop(); }

 private:
  class split_entry;

  task<std::unique_ptr<queue_entry>> next_entry(std::uint64_t room) override;
  [[nodiscard]] bool ended() const noexcept override { return ended_; }
  [[nodiscard]] std::uint64_t held_bytes() const noexcept override;

  void open();
  std::unique_ptr<split_entry> cut_split();
  [[nodiscard]] std::size_t longest_split(std::string_view bytes) const noexcept;
  std::unique_ptr<split_entry> make_entry();
  task<bool> read_pipe();
  task<bool> read_chunks();
  [[noreturn]] void throw_cut_by_drain() const;
  void parse(split_entry& entry);

  stream_context& context_;
  file_source& source_;
  const file_entry& entry_;
  const file_settings& settings_;
  feed_options options_;
  std::uint64_t most_rows_;  // In one split.

  // These belong to the one task that is reading.
  std::shared_ptr<file_input> input_;
  chunk_pipe* chunks_ = nullptr;  // What the input reads, for `streamed`.
  std::unique_ptr<file_decoder> decoder_;
  std::optional<split_cutter> reader_;
  pipe_flow flow_ = pipe_flow::free;
  bool knows_compression_ = false;
  bool gave_last_record_ = false;
  bool ended_ = false;

  std::mutex parsers_mutex_;
  std::vector<std::unique_ptr<split_parser>> idle_parsers_;

  std::uint64_t taken_count_ = 0;
  std::uint64_t taken_bytes_ = 0;
  ordered_queue queue_;
};

}  // namespace levada::detail
