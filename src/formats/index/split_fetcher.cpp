#include "formats/index/split_fetcher.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include <sys/resource.h>

#include <fmt/format.h>

#include <levada/async/time.hpp>
#include <levada/io/detail/file.hpp>
#include <levada/io/detail/read_together.hpp>

#include "formats/index/frame_reads.hpp"
#include "formats/index/remembering_source.hpp"
#include "formats/reading/file_error.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t least_distant_calls = 8;
constexpr std::size_t most_requests_in_fetch = 64;
constexpr std::uint64_t zstd_state_bytes = std::uint64_t{256} << 10U;

std::exception_ptr changed_since_scan() {
  return std::make_exception_ptr(
      changed_file_error("the file has changed since it was scanned; make the reader again"));
}

std::exception_ptr range_past_the_end(const source_range& range) {
  return std::make_exception_ptr(
      data_error(fmt::format("the split must lie within the file, but has {} bytes from byte {}",
                             range.size, range.offset)));
}

std::exception_ptr wrong_row_count(const file_split& split, std::size_t count) {
  return std::make_exception_ptr(
      data_error(fmt::format("the split must have {} rows, but decodes to {}", split.rows, count)));
}

std::size_t files_to_keep_open() noexcept {
  rlimit limits{};
  ::getrlimit(RLIMIT_NOFILE, &limits);
  return std::clamp<std::size_t>(limits.rlim_cur / 4, 8, 1024);
}

}  // namespace

class split_fetcher::call {
 public:
  call(split_fetcher& owner, std::span<const row_span> wanted)
      : owner_(owner), source_(owner.source_), wanted_(wanted), split_numbers_(wanted.size()) {
    std::vector<std::size_t> order(wanted.size());
    std::iota(order.begin(), order.end(), 0);
    const auto key = [wanted](std::size_t at) {
      return std::pair(wanted[at].file, wanted[at].split.first_row);
    };
    std::ranges::sort(order, {}, key);
    splits_.reserve(order.size());
    ranges_.reserve(order.size());
    for (std::size_t at = 0; at < order.size(); ++at) {
      // A user's element may have no copy, so it is parsed again for each use.
      if (at == 0 || key(order[at]) != key(order[at - 1]) || source_.elements() != nullptr) {
        splits_.push_back({&wanted[order[at]]});
      }
      ++splits_.back().uses;
      split_numbers_[order[at]] = splits_.size() - 1;
    }
  }
  call(const call&) = delete;
  call& operator=(const call&) = delete;
  ~call() { close_files(); }

  /// Goes through the files a few at a time, and through each in order.
  task<void> read() {
    std::optional<std::size_t> last_file;
    std::exception_ptr failure;
    std::vector<byte_range> needed;
    if (source_.files().is_distant()) {
      co_await open_together();
    }
    for (needed_split& each : splits_) {
      const planned_file& planned = source_[each.rows->file];
      if (each.rows->split.first_row == planned.rows()) {
        each.failure = planned.failure;
        continue;
      }
      if (std::exchange(last_file, each.rows->file) != each.rows->file) {
        failure = co_await open(each.rows->file);
      }
      each.failure = failure;
      if (planned.locates && !failure) {
        each.failure = co_await locate(*planned.plan, each);
      }
      if (is_divided_) {
        continue;
      }
      needed.clear();
      planned.plan->add_ranges(each.rows->split.number, needed);
      each.offset = needed.empty() ? 0 : needed.front().offset;
      if (each.failure) {
        each.failure = located(where(each), each.failure);
        continue;
      }
      each.first_range = ranges_.size();
      each.range_count = needed.size();
      for (const byte_range& range : needed) {
        ranges_.push_back({files_.back().get(), range.offset, range.size});
      }
      if (!planned.frames.starts.empty()) {
        tables_.resize(each.first_range, &no_frames_);
        tables_.resize(ranges_.size(), &planned.frames);
      }
    }
    if (!is_divided_) {
      co_await read_listed();
    }
  }

  [[nodiscard]] bool is_divided() const noexcept { return is_divided_; }

  /// The wanted rows, with each span cut where its split has been divided.
  [[nodiscard]] std::vector<row_span> divided() const {
    std::vector<row_span> spans;
    for (std::size_t at = 0; at < wanted_.size(); ++at) {
      const row_span& rows = wanted_[at];
      const std::vector<split_part>& parts = splits_[split_numbers_[at]].parts;
      if (parts.empty()) {
        spans.push_back(rows);
      }
      for (std::uint64_t start = 0; const split_part& part : parts) {
        const std::uint64_t first = std::max(start, rows.first);
        const std::uint64_t end = std::min(start + part.rows, rows.first + rows.count);
        if (first < end) {
          spans.push_back({.file = rows.file,
                           .split = {part.number, rows.split.first_row + start, part.rows},
                           .first = first - start,
                           .count = end - first,
                           .ordinal = rows.ordinal + (first - rows.first)});
        }
        start += part.rows;
      }
    }
    return spans;
  }

  task<void> fetch_links() {
    for (needed_split& each : splits_) {
      link_resolver* const links = source_[each.rows->file].links;
      if (links == nullptr || each.range_count == 0) {
        continue;
      }
      const source_range range = ranges_[each.first_range];
      if (range.failure || !links->has_links(range.bytes)) {
        continue;
      }
      std::exception_ptr failure = co_await open(each.rows->file);
      try {
        if (!failure) {
          co_await links->fetch(range.bytes, range.offset, *files_.back(), links_);
        }
      } catch (const error&) {
        failure = std::current_exception();
      }
      each.failure = failure ? located(where(each), failure) : nullptr;
      close_files();
    }
  }

  /// Decodes each split once, all into one sequence of elements.
  task<void> decode() {
    const format_pass pass(source_.elements(), owner_.gate_);
    parsed_split parsed(owner_.columns_, &pass);
    parsed.links().swap(links_);
    std::unique_ptr<split_decoder> decoder;
    std::size_t decoder_file = 0;
    std::vector<std::string_view> blocks;
    for (needed_split& each : splits_) {
      blocks.clear();
      for (const source_range& range :
           std::span(ranges_).subspan(each.first_range, each.range_count)) {
        blocks.push_back(range.bytes);
        if (range.failure || range.bytes.size() != range.size) {
          each.failure =
              located(where(each), range.failure ? range.failure : cause_of_short(range, each));
        }
      }
      if (each.failure) {
        continue;
      }
      each.start = parsed.size();
      try {
        if (std::exchange(decoder_file, each.rows->file) != each.rows->file || !decoder) {
          decoder = source_[decoder_file].plan->make_decoder();
        }
        if (source_[decoder_file].locates) {
          co_await decoder->prepare(each.rows->split.number, blocks);
        }
        decoder->decode(each.rows->split.number, blocks, parsed);
        if (const std::size_t count = parsed.size() - each.start; count != each.rows->split.rows) {
          each.failure = located(where(each), source_.settings().indexed
                                                  ? changed_since_scan()
                                                  : wrong_row_count(each.rows->split, count));
        }
      } catch (const error&) {
        each.failure = located(where(each), std::current_exception());
        decoder.reset();
      }
    }
    decoded_ = std::move(parsed).finish();
    decoded_starts_.assign(1, 0);
    for (const parsed_split::parsed_run& each : decoded_) {
      decoded_starts_.push_back(decoded_starts_.back() + each.size() + (each.failed ? 1 : 0));
    }
  }

  /// The wanted elements, in the order in which they were wanted.
  std::deque<fetched_run> select() {
    for (std::size_t at = 0; at < wanted_.size(); ++at) {
      const row_span& rows = wanted_[at];
      const needed_split& split = splits_[split_numbers_[at]];
      if (split.failure) {
        runs_.push_back({.ordinal = rows.ordinal,
                         .count = rows.count,
                         .failure = split.failure,
                         .breaks = true});
        continue;
      }
      for (std::uint64_t done = 0; done < rows.count;) {
        done += select_some(split, rows.first + done, rows.count - done, rows.ordinal + done);
      }
    }
    return std::move(runs_);
  }

 private:
  struct needed_split {
    const row_span* rows;  // Some of it that are wanted.
    std::size_t uses = 0;
    std::uint64_t offset = 0;  // Of its first range.
    std::size_t first_range = 0;
    std::size_t range_count = 0;
    std::size_t start = 0;  // Among the decoded elements.
    std::exception_ptr failure = nullptr;
    std::vector<split_part> parts = {};
  };

  struct early_file {
    std::shared_ptr<byte_source> source;
    std::exception_ptr failure;
  };

  /// A scan has seen all that it lists, but metadata may claim more than its file ever had.
  [[nodiscard]] std::exception_ptr cause_of_short(const source_range& range,
                                                  const needed_split& split) const {
    const std::uint64_t size = source_[split.rows->file].identity.size.value_or(automatic);
    return !source_.settings().indexed && saturating_sum(range.offset, range.size) > size
               ? range_past_the_end(range)
               : changed_since_scan();
  }

  /// Opening a distant file takes a request, but no descriptor.
  task<void> open_together() {
    std::vector<std::size_t> closed;
    for (const needed_split& each : splits_) {
      const std::size_t file = each.rows->file;
      if (source_[file].plan && !owner_.find_kept(file) && early_.try_emplace(file).second) {
        closed.push_back(file);
      }
    }
    const std::function<task<void>(std::size_t)> work = [&](std::size_t at) {
      return open_early(closed[at]);
    };
    co_await for_each_number(closed.size(), owner_.limits_.requests, work);
  }

  task<void> open_early(std::size_t file) {
    const async_mutex::guard held = co_await owner_.opening_[file % owner_.opening_.size()].lock();
    early_.at(file).source = owner_.find_kept(file);
    try {
      if (!early_.at(file).source) {
        early_.at(file).source = co_await owner_.open(file);
      }
    } catch (const error&) {
      early_.at(file).failure = std::current_exception();
    }
  }

  /// Adds the file to `files_`, or gives the failure. If descriptors are lacking, it lets go of all
  /// that it can, and tries again for as long as other calls may still do so.
  task<std::exception_ptr> open(std::size_t file) {
    if (early_.empty() &&
        files_.size() >= std::max<std::size_t>(owner_.most_kept_.load() / owner_.most_calls_, 1)) {
      co_await read_listed();
    }
    std::shared_ptr<byte_source> opened = owner_.find_kept(file);
    if (const auto early = early_.find(file); early != early_.end()) {
      if (early->second.failure) {
        co_return early->second.failure;
      }
      opened = early->second.source;
    }
    std::uint64_t opens = owner_.opens_.load();
    for (int idle_tries = 0; !opened;) {
      try {
        opened = co_await owner_.open(file);
        break;
      } catch (const io_error& failure) {
        const bool lacks_descriptors = failure.code() == std::errc::too_many_files_open ||
                                       failure.code() == std::errc::too_many_files_open_in_system;
        const std::uint64_t before = std::exchange(opens, owner_.opens_.load());
        idle_tries = opens == before && owner_.calls_with_files_.load() == 0 ? idle_tries + 1 : 0;
        if (!lacks_descriptors || idle_tries == 3) {
          co_return std::current_exception();
        }
      } catch (const error&) {
        co_return std::current_exception();
      }
      co_await read_listed();
      owner_.keep_fewer();
      co_await levada::sleep_for(std::chrono::milliseconds(1));
    }
    if (source_[file].locates && source_.files().is_distant()) {
      opened = std::make_shared<remembering_source>(std::move(opened));
    }
    files_.push_back(std::move(opened));
    if (files_.size() == 1) {
      ++owner_.calls_with_files_;
    }
    co_return nullptr;
  }

  /// In the file that was opened last. Gives the failure, if any.
  task<std::exception_ptr> locate(const file_plan& plan, needed_split& each) {
    const file_split& split = each.rows->split;
    auto* const memory = dynamic_cast<remembering_source*>(files_.back().get());
    if (memory != nullptr) {
      memory->keep_reads(true);
    }
    try {
      each.parts = co_await plan.locate(split.number, *files_.back(), owner_.limits_);
    } catch (const error&) {
      co_return std::current_exception();
    }
    std::uint64_t rows = 0;
    for (const split_part& part : each.parts) {
      rows = saturating_sum(rows, part.rows);
    }
    if (!each.parts.empty() && rows != split.rows) {
      each.parts.clear();
      co_return wrong_row_count(split, rows);
    }
    is_divided_ = is_divided_ || !each.parts.empty();
    co_return nullptr;
  }

  task<void> read_listed() {
    for (const std::shared_ptr<byte_source>& file : files_) {
      if (auto* const memory = dynamic_cast<remembering_source*>(file.get())) {
        memory->keep_reads(false);
      }
    }
    const std::span<source_range> ranges = std::span(ranges_).subspan(ranges_read_);
    const std::size_t first = std::exchange(ranges_read_, ranges_.size());
    if (tables_.size() > first) {
      tables_.resize(ranges_.size(), &no_frames_);
      const std::span<const frame_table* const> tables = std::span(tables_).subspan(first);
      buffer bytes = co_await read_through_frames(ranges, tables, owner_.limits_, block_padding,
                                                  source_.settings().max_window_bytes);
      buffers_.push_back(std::move(bytes));
    } else if (!ranges.empty()) {
      buffer bytes = co_await read_together(ranges, owner_.limits_, block_padding);
      buffers_.push_back(std::move(bytes));
    }
    close_files();
  }

  void close_files() noexcept {
    if (!files_.empty()) {
      files_.clear();
      --owner_.calls_with_files_;
    }
  }

  /// Takes up to `most` elements of the split from `row` on, and gives how many.
  std::size_t select_some(const needed_split& split, std::uint64_t row, std::uint64_t most,
                          std::uint64_t ordinal) {
    const auto start = std::ranges::upper_bound(decoded_starts_, split.start + row) - 1;
    parsed_split::parsed_run& from =
        decoded_[static_cast<std::size_t>(start - decoded_starts_.begin())];
    const std::size_t first = split.start + row - *start;
    const std::size_t count = std::min<std::uint64_t>(most, from.size() - first);
    if (count == 0) {
      const std::exception_ptr failure =
          error_at(where(split, row, from.failure_offset), from.cause);
      runs_.push_back({.ordinal = ordinal, .count = 1, .failure = failure});
      return 1;
    }
    if (owner_.columns_) {
      runs_.push_back(
          {.ordinal = ordinal,
           .count = count,
           .columns = std::make_shared<const record_batch>(from.columns.slice(first, count))});
      return count;
    }
    if (runs_.empty() || runs_.back().failure ||
        runs_.back().ordinal + runs_.back().count != ordinal) {
      runs_.push_back({.ordinal = ordinal, .records = run(from.records.type())});
    }
    fetched_run& last = runs_.back();
    last.count += count;
    if (const parsed_type* const elements = source_.elements()) {
      elements->take(from.records, first, count, last.records);
      return count;
    }
    for (record& each : from.records.view<record>().subspan(first, count)) {
      split.uses == 1 ? last.records.emplace<record>(std::move(each))
                      : last.records.emplace<record>(each);
    }
    return count;
  }

  [[nodiscard]] error_location where(const needed_split& split, std::uint64_t row = 0,
                                     std::uint64_t into = 0) const {
    return {.file = source_.files().own()[split.rows->file].name(),
            .by_line = false,
            .before = split.rows->split.first_row + row,
            .offset = split.offset + into};
  }

  split_fetcher& owner_;
  const planned_source& source_;
  std::span<const row_span> wanted_;
  std::vector<needed_split> splits_;        // In the order of the files.
  std::vector<std::size_t> split_numbers_;  // For each of `wanted_`.
  bool is_divided_ = false;

  std::map<std::size_t, early_file> early_;
  std::vector<std::shared_ptr<byte_source>> files_;  // Those of the ranges that are still to read.
  std::vector<source_range> ranges_;
  const frame_table no_frames_ = {};
  std::vector<const frame_table*> tables_;  // For each range, up to the last of a zstd file.
  std::size_t ranges_read_ = 0;
  std::vector<buffer> buffers_;
  linked_bytes links_;

  std::vector<parsed_split::parsed_run> decoded_;
  std::vector<std::size_t> decoded_starts_;
  std::deque<fetched_run> runs_;
};

split_fetcher::split_fetcher(const planned_source& source, bool columns, stream_context& context)
    : source_(source),
      columns_(columns),
      gate_(context.gate),
      limits_(source.files().store()->limits()),
      most_calls_(
          std::clamp<std::size_t>(limits_.requests, 1,
                                  std::max(context.executor->concurrency() + 2,
                                           source.files().is_distant() ? least_distant_calls : 0))),
      most_kept_(files_to_keep_open()),
      opening_(source.files().is_distant() ? 1024 : 0) {
  if (source.files().is_distant()) {  // Each request has a connection, with buffers of its own.
    limits_.requests =
        std::clamp<std::uint64_t>(context.memory.limit() >> 20U, most_calls_, limits_.requests);
  }
  limits_.requests = std::min(limits_.requests / most_calls_, most_requests_in_fetch);
}

std::uint64_t split_fetcher::cost_of(const row_span& rows, fetch_tally& tally) const {
  std::vector<byte_range>& scratch = tally.ranges;
  const planned_file& planned = source_[rows.file];
  if (rows.split.first_row == planned.rows()) {
    return sizeof(fetched_run);
  }
  scratch.clear();
  planned.plan->add_ranges(rows.split.number, scratch);
  std::uint64_t stored = 0;
  std::uint64_t frames = 0;
  for (const byte_range& range : scratch) {
    if (planned.frames.starts.empty()) {
      stored += std::min(range.size, planned.identity.size.value_or(0));
      continue;
    }
    stored += range.size;
    const std::size_t last = planned.frames.frame_at(range.offset + range.size - 1);
    for (std::size_t frame = planned.frames.frame_at(range.offset);
         frame <= last && range.size != 0; ++frame) {
      if (const std::pair own(rows.file, frame); std::exchange(tally.frame, own) != own) {
        const frame_start size = planned.frames.size_of(frame);
        frames += size.stored;
        // The frame's bytes, and the decoder's window and state.
        tally.frame_bytes = std::max(tally.frame_bytes, (2 * size.plain) + zstd_state_bytes);
      }
    }
  }
  const std::uint64_t overhead =
      source_.settings().direct ? 2 * direct_alignment : 2 * sizeof(source_range);
  const std::uint64_t gaps = std::min<std::uint64_t>(stored, scratch.size() * limits_.gap_bytes);
  const std::uint64_t decoded = planned.plan->decoded_bytes(rows.split.number);
  return saturating_sum(stored + frames + gaps + (scratch.size() * overhead),
                        decoded != 0 ? decoded : stored);
}

bool split_fetcher::shares_frame(const row_span& rows, fetch_tally& tally) const {
  const planned_file& planned = source_[rows.file];
  if (!tally.frame || tally.frame->first != rows.file || rows.split.first_row == planned.rows()) {
    return false;
  }
  tally.ranges.clear();
  planned.plan->add_ranges(rows.split.number, tally.ranges);
  return planned.frames.frame_at(tally.ranges.front().offset) == tally.frame->second;
}

task<fetch_result> split_fetcher::fetch(std::span<const row_span> wanted) {
  call work(*this, wanted);
  fetch_result result;
  co_await work.read();
  if (work.is_divided()) {
    result.divided = work.divided();
    co_return result;
  }
  co_await work.fetch_links();
  co_await work.decode();
  result.runs = work.select();
  co_return result;
}

task<std::shared_ptr<byte_source>> split_fetcher::open(std::size_t file) {
  const source_options options{.direct = source_.settings().direct};
  std::shared_ptr<byte_source> opened =
      co_await source_.files().store()->open(source_.files().own()[file].path, options);
  if (opened->identity() != source_[file].identity) {
    std::rethrow_exception(changed_since_scan());
  }
  if (const source_view& view = source_[file].view) {
    opened = view(std::move(opened));
  }
  ++opens_;
  keep(file, opened);
  co_return opened;
}

std::shared_ptr<byte_source> split_fetcher::find_kept(std::size_t file) {
  const std::lock_guard lock(mutex_);
  const auto found = kept_.find(file);
  return found != kept_.end() ? found->second : nullptr;
}

void split_fetcher::keep(std::size_t file, std::shared_ptr<byte_source> opened) {
  const std::lock_guard lock(mutex_);
  kept_.emplace(file, std::move(opened));
  if (kept_.size() > most_kept_.load()) {
    kept_.erase(kept_.begin()->first != file || kept_.size() == 1 ? kept_.begin()
                                                                  : std::next(kept_.begin()));
  }
}

void split_fetcher::keep_fewer() {
  const std::lock_guard lock(mutex_);
  most_kept_.store((kept_.empty() ? most_kept_.load() : kept_.size()) / 2);
  kept_.clear();
}

}  // namespace levada::detail
