#include "formats/writing/block_store.hpp"

#include <algorithm>
#include <vector>

#include <levada/async/all.hpp>
#include <levada/async/time.hpp>
#include <levada/base/random.hpp>
#include <levada/io/detail/read_together.hpp>

#include "formats/writing/json_text.hpp"
#include "formats/writing/output_sink.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t longest_draft_tail = 4096;

task<void> compress_in_place(const output_plan& plan, output_block& block) {
  block.compressed = compress_block(plan, text_in(block.bytes), block.starts_file, block.ends_file);
  co_return;
}

}  // namespace

block_store::~block_store() {
  if (file_ && !plan_.is_local()) {
    discard_later(std::move(file_));
  }
}

task<void> block_store::load_checkpoint() {
  state_ = co_await checkpoint_.load();
  resumed_ = checkpoint_.has_state();
}

task<void> block_store::open(std::optional<checkpoint> start) {
  if (state_.files == 0) {
    write_state unbegun;
    unbegun.input = std::move(start);
    co_await create_file();
    if (plan_.resumable() && !has_drafts()) {  // So that a resume knows the file for its own.
      co_await save(unbegun);
    }
  } else {
    co_await recover();
  }
  complete_ = state_.finished;
}

task<void> block_store::find_draft(std::string path) {
  const sink_options options{.overwrite = plan_.options.overwrite};
  auto sink = co_await plan_.target->create_resumable(std::move(path), options);
  draft_ = sink.get();
  file_ = std::move(sink);
}

task<void> block_store::create_file() {
  if (has_drafts()) {
    co_await find_draft(plan_.path_of(state_.files));
    if (file_->in_place()) {
      refuse_resuming_in_place(plan_.path);
    }
    co_await draft_->lock_draft(if_missing::create);
    co_await checkpoint_.require_own();
    co_await draft_->start();
  } else {
    file_ = co_await create_output(plan_, plan_.path_of(state_.files), resumed_);
  }
  ++state_.files;
  state_.file_ended = false;
  state_.file_size = state_.tail_size = 0;
  state_.tail_digest = detail::digest("");
  state_.sum = {};
}

task<void> block_store::recover() {
  for (std::uint64_t shard = 0; shard + 1 < state_.files; ++shard) {
    const std::optional<file_entry> found = co_await plan_.target->find(plan_.path_of(shard));
    if (!found) {
      refuse_lost_output(plan_.path_of(shard));
    }
  }

  const std::string path = plan_.path_of(state_.files - 1);
  if (!has_drafts()) {
    const bool is_there = co_await is_latest_file(path);
    if (!is_there || !state_.file_ended) {
      refuse_lost_output(path);
    }
    co_return;
  }
  co_await find_draft(path);
  bool has_draft = co_await draft_->lock_draft(if_missing::give_up);
  co_await checkpoint_.require_own();
  const std::string draft = draft_->draft_path();
  if (has_draft) {
    has_draft = co_await is_latest_file(draft);
  }
  bool published = false;
  if (state_.file_ended && !(has_draft && plan_.options.overwrite)) {
    published = co_await is_latest_file(path);
  }
  if (published) {
    if (has_draft) {  // Where a rename is a link and a removal, it may have stopped between them.
      co_await draft_->remove_draft();
    }
  } else if (!has_draft) {
    refuse_lost_output(state_.file_ended ? path : draft);
  } else {
    co_await draft_->continue_at(state_.file_size);
    if (state_.file_ended) {
      co_await file_->commit();
    }
  }
  if (state_.file_ended) {
    file_.reset();
  }
}

task<bool> block_store::is_latest_file(std::string path) const {
  const std::optional<file_entry> found = co_await plan_.target->find(path);
  if (!found || found->pipe) {
    co_return false;
  }
  const source_options plainly;
  const auto source = co_await plan_.target->open(path, plainly);
  const std::uint64_t size =
      source->identity().size.value_or(found->size != 0 ? found->size : state_.file_size);
  if (size < state_.file_size || (state_.file_ended && size != state_.file_size)) {
    co_return false;
  }
  if (!source->has_ranges()) {
    co_return true;  // Its size must do, or its name if the storage knows no sizes.
  }
  const buffer tail = co_await read_range(*source, state_.file_size - state_.tail_size,
                                          std::min(state_.tail_size, longest_draft_tail));
  co_return detail::digest(text_in(tail)) == state_.tail_digest;
}

task<void> block_store::store(std::span<output_block> blocks) {
  if (plan_.codec != output_codec::none) {
    std::vector<task<void>> jobs;
    for (output_block& block : blocks) {
      jobs.push_back(compress_in_place(plan_, block));
    }
    co_await levada::all(std::move(jobs));
  }
  for (output_block& block : blocks) {
    co_await store_one(block);
  }
}

task<void> block_store::store_one(output_block& block) {
  if (block.starts_file && !file_) {
    co_await create_file();
  }
  if (file_) {
    co_await write(block);
  }
  state_.encoding = block.after;
  state_.input = std::move(block.input);
  state_.finished = block.last;

  const time_point start = co_await levada::now();
  const bool saves = has_drafts() && (block.ends_file || block.last || start >= next_save_);
  if (file_ && saves) {
    task<void> syncing = block.ends_file ? draft_->finish() : draft_->sync();
    co_await std::move(syncing);
  }
  if (saves) {
    // The sync is not counted: the bytes would have to reach the device anyway.
    const time_point synced = co_await levada::now();
    co_await save(state_);
    const time_point saved = co_await levada::now();
    next_save_ = saved + (work_per_save * (saved - synced));
  }
  if (block.ends_file) {
    co_await file_->commit();
    file_.reset();
  }
  if (plan_.resumable() && !has_drafts() && (block.ends_file || block.last)) {
    const cancellation_shield shield(co_await this_fiber());
    co_await save(state_);
  }
  complete_ = block.last;
}

task<void> block_store::write(output_block& block) {
  if (plan_.codec == output_codec::gzip) {
    state_.sum.add(text_in(block.bytes));
    if (block.ends_file) {
      state_.sum.append_trailer(block.compressed);
    }
  }
  if (plan_.options.seekable) {
    co_await add_to_seek_table(block);
  }
  const std::string_view bytes =
      text_in(plan_.codec == output_codec::none ? block.bytes : block.compressed);
  co_await file_->write(std::as_bytes(std::span(bytes)));
  state_.bytes += bytes.size();
  state_.file_size += bytes.size();
  state_.file_ended = block.ends_file;
  if (plan_.resumable() && !bytes.empty()) {
    state_.tail_size = std::min(bytes.size(), longest_draft_tail);
    state_.tail_digest = detail::digest(bytes.substr(bytes.size() - state_.tail_size));
  }
}

/// A checkpoint must stay small, so it has no table. What was written before a resume is listed
/// from the draft, once, when the file ends.
task<void> block_store::add_to_seek_table(output_block& block) {
  const std::uint64_t unlisted = state_.file_size - frames_.listed_bytes();
  frames_.add_frames(text_in(block.compressed));
  if (!block.ends_file) {
    co_return;
  }
  if (unlisted != 0) {
    const source_options plainly;
    const auto draft = co_await plan_.target->open(draft_->draft_path(), plainly);
    co_await frames_.add_earlier_frames(*draft, unlisted);
  }
  append_text(block.compressed, std::exchange(frames_, {}).to_frame());
}

task<void> block_store::save(const write_state& state) {
  const std::function<task<void>()> keep_output = [this] { return keep_draft(); };
  co_await checkpoint_.save(state, keep_output);
}

task<void> block_store::keep_draft() {
  if (file_ && has_drafts()) {
    co_await draft_->keep_draft();
  }
}

}  // namespace levada::detail
