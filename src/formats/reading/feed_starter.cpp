#include "formats/reading/feed_starter.hpp"

#include <algorithm>
#include <numeric>

#include "formats/index/row_order.hpp"
#include "formats/reading/batch_rows.hpp"

namespace levada::detail {
namespace {

/// Each reader starts up to this many files ahead. While they keep the consumer waiting for their
/// decompression, the readers of a stream share one more for each thread.
constexpr std::size_t usual_files_ahead = 8;

/// The same for a storage whose requests take long, and the bytes of the files ahead that do.
constexpr std::size_t distant_files_ahead = 64;
constexpr std::uint64_t distant_bytes_ahead = std::uint64_t{64} << 20U;

/// A decompressor takes its memory with the first read, before any queue can hold it back.
constexpr std::uint64_t limit_for_each_file_ahead = std::uint64_t{1} << 20U;

/// What a compressed file may run ahead at first, while threads would otherwise be idle.
constexpr std::uint64_t decompression_lead = std::uint64_t{16} << 20U;

/// What a record takes besides its fields. It is the size of a failure, which is the larger.
constexpr std::uint64_t record_overhead = 192;

/// Each column of a split has a fixed cost, so a wider table needs longer reads for enough rows.
constexpr std::uint64_t columns_of_usual_read = 256;

}  // namespace

feed_starter::feed_starter(const opening& how, file_source& source)
    : context_(*how.context),
      source_(source),
      sizes_(how.sizes),
      settings_(source.settings()),
      threads_(std::max<std::uint64_t>(context_.executor->concurrency() / how.side_by_side, 1)),
      memory_limit_(context_.memory.limit() / how.side_by_side),
      lanes_(std::min<std::uint64_t>(settings_.cycle, source.files().size())),
      affordable_files_(memory_limit_ / limit_for_each_file_ahead) {
  if (settings_.shuffle_seed) {
    shuffled_.resize(source.files().size());
    std::iota(shuffled_.begin(), shuffled_.end(), 0);
    shuffle_by_key(shuffled_, how.order_keys().of(how.path));
  }
  const schema layout = source.format().layout();
  // Every lane and every thread may have a split, and together they take an eighth of the limit.
  const std::uint64_t share = memory_limit_ / 8 / std::max(lanes_, threads_);
  options_.split_bytes = std::min(share, std::uint64_t{64} << 20U);
  options_.record_bytes = record_overhead + (layout.empty() ? 0 : layout.data()->fixed_bytes);
  if (const parsed_type* const elements = source.traits().elements) {
    options_.record_bytes += elements->type->size;
  }

  const std::uint64_t columns = source.traits().makes_columns ? layout.size() : 0;
  const std::uint64_t wanted =
      settings_.block_bytes * std::max<std::uint64_t>(columns / columns_of_usual_read, 1);
  settings_.block_bytes = std::min(wanted, std::max<std::uint64_t>(options_.split_bytes / 2, 512));
  settings_.ahead_bytes = std::min(share, std::uint64_t{128} << 20U);

  options_.columns = how.recipe->type == &row_references;
  options_.reading_time = context_.new_activity(std::max<std::uint64_t>(lanes_, 1));
  options_.drainable = how.drainable;
  options_.plain_bytes = ((2 * threads_ / lanes_) + 2) * settings_.block_bytes;
  if (lanes_ < std::min<std::uint64_t>(threads_, source.files().size())) {
    options_.compressed_bytes = std::min(decompression_lead, memory_limit_ / 2 / threads_);
  }
}

std::unique_ptr<file_feed> feed_starter::start(const file_position& from) {
  feed_options options = options_;
  options.start = from.offset;
  options.frame = from.frame;
  options.on_open = [this, index = listed_at(from.file)](std::uint64_t size) {
    note_size(source_.files(), index, size, *sizes_);
  };
  return std::make_unique<file_feed>(context_, source_, file(from.file), settings_,
                                     std::move(options));
}

std::unique_ptr<file_feed> feed_starter::feed_of(const file_position& from) {
  if (ahead_.empty() || from.file != first_ahead_) {
    return start(from);
  }
  std::unique_ptr<file_feed> early = std::move(ahead_.front());
  ahead_.pop_front();
  ++first_ahead_;
  lead_ = 0;
  return early;
}

void feed_starter::start_ahead(std::uint64_t first) {
  first_ahead_ = first;
  const std::vector<file_entry>& files = source_.files();
  const std::uint64_t idle_threads = threads_ - std::min(threads_, lanes_);
  const bool is_distant = source_.list()->is_distant();
  const std::uint64_t usual =
      is_distant ? std::min(distant_files_ahead, source_.list()->store()->limits().requests)
                 : usual_files_ahead;
  const std::uint64_t most = std::min(usual + extra_files_, affordable_files_);
  const std::uint64_t enough =
      is_distant ? std::min(distant_bytes_ahead, settings_.ahead_bytes) : settings_.block_bytes;
  std::uint64_t bytes = 0;
  for (std::uint64_t count = 0; count < most && first + count < files.size(); ++count) {
    const file_entry& next = file(first + count);
    if (next.pipe || (count >= idle_threads && bytes >= enough)) {
      break;  // A pipe waits for its turn.
    }
    if (count == ahead_.size()) {
      ahead_.push_back(start({.file = first + count}));
    }
    bytes += next.size;
  }
}

void feed_starter::extend_lead(std::uint64_t bytes) {
  // Without an idle thread a lead only costs time, as records that wait fall out of the cache.
  if (lanes_ >= threads_ || ahead_.empty()) {
    return;
  }
  if (ahead_.size() == usual_files_ahead + extra_files_ && context_.extra_files.load() < threads_) {
    ++context_.extra_files;
    ++extra_files_;
    start_ahead(first_ahead_);
  }
  lead_ = std::min(std::max(lead_, decompression_lead) + bytes, memory_limit_ / 2 / ahead_.size());
  for (const std::unique_ptr<file_feed>& feed : ahead_) {
    feed->allow_bytes(lead_);
  }
}

task<void> feed_starter::stop() {
  for (const std::unique_ptr<file_feed>& feed : ahead_) {
    co_await feed->stop();
  }
  ahead_.clear();
  context_.extra_files -= std::exchange(extra_files_, 0);
}

}  // namespace levada::detail
