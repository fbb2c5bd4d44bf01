#include "formats/reading/file_list.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/base/random.hpp>
#include <levada/reader/detail/context.hpp>

#include "formats/zip/zip_storage.hpp"
#include "reader/retry_tally.hpp"

namespace levada::detail {

file_list::file_list(paths wanted, bool may_divide, arrangement arrange)
    : wanted_(std::move(wanted)),
      arrange_(std::move(arrange)),
      store_(paths_access::storage_of(wanted_)),
      may_divide_(may_divide) {
  if (wanted_.entries().empty()) {
    throw usage_error("a list of paths must have an entry, but is empty");
  }
  if (std::ranges::any_of(wanted_.entries(), may_lead_into_zip)) {
    store_ = zips_ = std::make_shared<zip_storage>(store_);
  }
  if (std::optional<std::vector<file_entry>> found = find_at_once(*store_, wanted_.entries())) {
    if (zips_ && !zips_->has_members()) {
      store_ = paths_access::storage_of(wanted_);
    }
    keep(std::move(*found));
    lists_late_ = false;
    has_pipe_ = std::ranges::any_of(own_, &file_entry::pipe);
  }
}

task<void> file_list::list(stream_context* stream) {
  if (stream != nullptr) {
    stream->retries->watch(store_->retry_counter());
  }
  if (listed()) {
    co_return;
  }
  const async_mutex::guard held = co_await listing_.lock();
  if (!listed()) {
    task<std::vector<file_entry>> finding =
        zips_ ? zips_->find_all(wanted_.entries()) : find_files(*store_, wanted_.entries());
    std::vector<file_entry> found = co_await std::move(finding);
    if (const auto pipe = std::ranges::find_if(found, &file_entry::pipe); pipe != found.end()) {
      throw usage_error(pipe->path + " is a pipe, which must be known when its reader is made");
    }
    keep(std::move(found));
  }
}

void file_list::keep(std::vector<file_entry> found) {
  if (arrange_) {
    arrange_(found);
  }
  if (found.size() < wanted_.world() && (!may_divide_ || found.empty())) {
    throw usage_error(
        fmt::format("sharding by file must have a file for each of its {} ranks, but has {}; put "
                    "levada::shard behind the reader instead, or read with .indexed = true",
                    wanted_.world(), found.size()));
  }
  all_ = std::move(found);
  own_.clear();
  first_own_ = wanted_.rank();
  if (all_.size() < wanted_.world()) {
    find_part();
  }
  for (std::size_t index = first_own_; index < all_.size();
       index = saturating_sum(index, wanted_.world())) {
    own_.push_back(all_[index]);
  }
  listed_.store(true);
}

/// Each file has one rank, and the other ranks are handed out by size. That is a stored format.
void file_list::find_part() {
  std::uint64_t total = 0;
  for (const file_entry& each : all_) {
    total += each.size + 1;
  }
  std::uint64_t bytes = 0;
  std::uint64_t first_rank = 0;
  for (first_own_ = 0;; ++first_own_) {
    bytes += all_[first_own_].size + 1;
    const std::uint64_t end =
        first_own_ + 1 + portion_of(wanted_.world() - all_.size(), bytes, total);
    if (wanted_.rank() < end) {
      part_ = {.rank = wanted_.rank() - first_rank, .world = end - first_rank};
      return;
    }
    first_rank = end;
  }
}

bool file_list::is_known_to(file_sizes& sizes) const noexcept {
  return !lists_late_ || (sizes.knows_late_lists() && listed());
}

std::string file_list::describe(file_sizes& sizes) const {
  if (!is_known_to(sizes)) {
    return std::string(unlisted_files);
  }
  const auto look_up = [this](std::size_t index) { return current_size(*store_, own_[index]); };
  std::uint64_t total = 0;
  std::uint64_t all = digest_of_names(own_);
  for (const std::uint64_t size : sizes.state(own_.data(), own_.size(), look_up)) {
    total += size;
    all = derive_key(all, size);
  }
  return fmt::format(
      "{} file{} of {} bytes, names and sizes {:016x}{}", own_.size(), own_.size() == 1 ? "" : "s",
      total, all, part_.world == 1 ? "" : fmt::format(", part {} of {}", part_.rank, part_.world));
}

std::uint64_t portion_of(std::uint64_t total, std::uint64_t part, std::uint64_t parts) noexcept {
  __extension__ using wide = unsigned __int128;
  return static_cast<std::uint64_t>(static_cast<wide>(total) * part / parts);
}

std::uint64_t digest_of_names(std::span<const file_entry> files) {
  std::string_view shared = without_query(files.front().path);
  for (const file_entry& each : files) {
    shared = {shared.begin(), std::ranges::mismatch(shared, without_query(each.path)).in1};
  }
  const std::size_t folder = shared.rfind('/') + 1;  // 0 if there is none.
  std::uint64_t all = 0;
  for (const file_entry& each : files) {
    all = digest(without_query(each.path).substr(folder), all);
  }
  return all;
}

void note_size(std::span<const file_entry> files, std::size_t index, std::uint64_t size,
               file_sizes& sizes) {
  if (!sizes.opened(files.data(), index, size)) {
    throw checkpoint_error(
        fmt::format("cannot resume: {} has changed its size since the checkpoint was taken",
                    files[index].name()));
  }
}

}  // namespace levada::detail
