#pragma once

// Some files cannot be written as their records come: an npy header counts the records, Parquet
// keeps them in groups, and there may be more partitions than descriptors. Their bytes gather in
// memory, overflow into one spool, and go to the file once all its records are there. So the bytes
// of a file do not depend on the memory limit, or on the records of other files.
//
// A checkpoint puts all that has gathered into the spool. Files may be published after the last
// checkpoint, so a resume accepts a file that is in its way if that has the right bytes.

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <levada/async/executor.hpp>
#include <levada/reader/stream_core.hpp>

#include "formats/writing/checkpoint_file.hpp"
#include "formats/writing/encoder.hpp"
#include "formats/writing/spool.hpp"

namespace levada::detail {

/// Encodes records, sorts them into files, publishes those, and keeps the checkpoint. Where a call
/// takes a `source`, that is the stream of the records, or null if the plan has no checkpoint.
class spooled_store {
 public:
  explicit spooled_store(const output_plan& plan);

  /// Takes over the state of the plan's checkpoint, if there is one. It changes no file.
  task<void> load_checkpoint();

  /// Makes the spool, or brings the files in line with the checkpoint.
  task<void> open();

  /// Gives whether `store` must be called before the next record. If it throws, it has added
  /// nothing.
  bool add(const record& element, std::string_view encoded = {});
  task<void> store(const stream_core* source);

  /// Publishes the files that are under way.
  task<void> finish(const stream_core* source);

  /// Whether the last file is published.
  [[nodiscard]] bool complete() const noexcept { return complete_; }

  [[nodiscard]] const write_state& state() const noexcept { return state_; }
  [[nodiscard]] write_summary summary() const noexcept;

 private:
  struct partition : partition_state {
    byte_vector gathered;  ///< What follows its chunks in the spool.
  };

  partition& add_partition(partition_state state);
  partition& partition_of(const record& element);
  const record& content_of(const record& element);
  [[nodiscard]] std::string path_of(const partition& part, std::uint64_t shard) const;
  [[nodiscard]] bool is_full(const partition& part) const noexcept;
  [[nodiscard]] bool is_under_way(const partition& part) const noexcept;

  task<bool> check_path(std::string path) const;
  task<void> recover(std::string spool_path);
  task<void> spill();
  task<void> save(const stream_core& source);
  task<void> publish_shard(partition& part);
  task<void> publish_all();
  task<void> publish_each(std::span<partition* const> parts, std::size_t first, std::size_t step);
  task<std::vector<spool_link>> publish(partition& part, std::size_t publishers);
  task<std::unique_ptr<byte_sink>> create_file(std::string path) const;
  void require_distinct_files() const;

  const output_plan& plan_;
  output_plan file_plan_;  // For one file.
  std::uint64_t memory_limit_;
  std::uint64_t most_gathered_;
  std::unique_ptr<record_encoder> encoder_;
  checkpoint_file checkpoint_;
  write_state state_;  // Its `partitions` are filled only for a load or a save.
  spool spool_;
  bool resumed_ = false;
  bool complete_ = false;

  std::deque<partition> partitions_;
  std::unordered_map<std::string_view, partition*> by_name_;
  std::uint64_t table_bytes_ = 0;  // What those two take.
  std::uint64_t gathered_ = 0;
  partition* latest_ = nullptr;

  std::uint64_t bytes_since_check_ = 0;  // Since a save was last considered.
  time_point next_save_ = time_point::min();
  std::vector<spool_link> published_chunks_;  // The saved checkpoint may still need them.

  std::string name_;
  record content_;
};

}  // namespace levada::detail
