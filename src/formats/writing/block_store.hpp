#pragma once

// A checkpoint never says more than the disk holds, and the disk may hold more than it says:
//
//   within a file   write the draft, sync it, save.       A resume cuts the draft back.
//   at a file's end the same with a close, then name. A resume names the draft if it is there.
//
//   on any other storage, which has no drafts: save, then write and name a whole file, and save.
//
// Drafts, the checkpoint's own too, have fixed names, so a resume reuses any that a crash left.
//
// Another write may be using the same names. So a draft is locked before anything is decided about
// it, and then the checkpoint must still be the one that this write last read or saved.

#include <memory>
#include <span>
#include <string>

#include <levada/async/executor.hpp>
#include <levada/async/task.hpp>
#include <levada/io/detail/resumable_sink.hpp>

#include "formats/compression/zstd_frames.hpp"
#include "formats/writing/checkpoint_file.hpp"
#include "formats/writing/output_block.hpp"

namespace levada::detail {

/// Compresses blocks, puts them in their files, and keeps the checkpoint.
class block_store {
 public:
  /// With a `file`, the first blocks go there, and it needs no `open`.
  explicit block_store(const output_plan& plan, std::unique_ptr<byte_sink> file = {}) noexcept
      : plan_(plan), checkpoint_(plan), file_(std::move(file)) {}
  block_store(const block_store&) = delete;
  block_store& operator=(const block_store&) = delete;
  ~block_store();

  /// Takes over the state of the plan's checkpoint, if there is one. It changes no file.
  task<void> load_checkpoint();

  /// Opens the first file, or brings the files in line with the checkpoint. With a checkpoint,
  /// `start` is where the records' stream stands.
  task<void> open(std::optional<checkpoint> start = std::nullopt);

  /// Takes the next blocks. It compresses them all at once.
  task<void> store(std::span<output_block> blocks);

  /// After `open`: whether the output is a pipe or a device.
  [[nodiscard]] bool in_place() const noexcept { return file_ && file_->in_place(); }

  /// Whether the last file is published.
  [[nodiscard]] bool complete() const noexcept { return complete_; }

  [[nodiscard]] const write_state& state() const noexcept { return state_; }
  [[nodiscard]] write_summary summary() const noexcept {
    return {state_.encoding.records, state_.files, state_.bytes};
  }

 private:
  task<void> create_file();
  task<void> find_draft(std::string path);
  task<void> recover();
  task<bool> is_latest_file(std::string path) const;
  task<void> store_one(output_block& block);
  task<void> write(output_block& block);
  task<void> add_to_seek_table(output_block& block);
  task<void> save(const write_state& state);
  task<void> keep_draft();
  [[nodiscard]] bool has_drafts() const noexcept { return plan_.resumable() && plan_.is_local(); }

  const output_plan& plan_;
  write_state state_;
  checkpoint_file checkpoint_;
  bool resumed_ = false;
  bool complete_ = false;
  std::unique_ptr<byte_sink> file_;
  resumable_sink* draft_ = nullptr;  // With a checkpoint: `file_`, while there is one.
  seek_table frames_;                // Of the latest file, since this write began or resumed.
  time_point next_save_ = time_point::min();
};

}  // namespace levada::detail
