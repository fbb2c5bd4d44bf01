#include "formats/reading/record_fetcher.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include <sys/resource.h>

#include <fmt/format.h>

#include "formats/reading/file_error.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t reads_in_flight = 64;

/// The parts of a file that hold one record: `pieces` of `size` bytes, `stride` apart.
struct record_extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t pieces = 0;
  std::uint64_t stride = 0;
};

record_extent extent_of(const indexed_file& where, std::uint64_t record) noexcept {
  if (record == where.records()) {
    return {};
  }
  if (!where.grid) {
    return {where.offsets[record], where.offsets[record + 1] - where.offsets[record], 1, 0};
  }
  const std::uint64_t size = where.grid->row_bytes / where.grid->pieces;
  return {where.offsets.front() + (record * size), size, where.grid->pieces,
          where.grid->rows * size};
}

std::size_t files_to_keep_open() noexcept {
  rlimit limits{};
  ::getrlimit(RLIMIT_NOFILE, &limits);
  return std::clamp<std::size_t>(limits.rlim_cur / 4, record_fetcher::most_calls_at_once, 1024);
}

constexpr std::string_view changed_since_scan =
    "the file has changed since it was scanned; make the reader again";

}  // namespace

class record_fetcher::call {
 public:
  call(record_fetcher& owner, std::span<fetched_record> wanted)
      : owner_(owner), index_(owner.source_.index()), wanted_(wanted), reads_(wanted.size()) {}

  /// Goes through the files a few at a time, and through each in order.
  task<void> read() {
    std::vector<std::size_t> order(wanted_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [this](std::size_t at) {
      return std::pair(wanted_[at].address.file, wanted_[at].address.record);
    });
    std::deque<file> files;
    std::optional<std::size_t> last_file;
    std::exception_ptr failure;
    for (const std::size_t at : order) {
      const record_address address = wanted_[at].address;
      if (address.record == index_[address.file].records()) {
        fail(at, index_[address.file].failure, true);
        continue;
      }
      if (std::exchange(last_file, address.file) != address.file) {
        if (files.size() == owner_.most_kept_ / most_calls_at_once) {
          co_await read_planned();
          files.clear();
        }
        try {
          failure = nullptr;
          file opened = co_await owner_.open(address.file);
          files.push_back(std::move(opened));
        } catch (const error&) {
          failure = std::current_exception();
        }
      }
      failure ? fail(at, placed(place_of(at), failure), true) : plan(at, files.back());
    }
    co_await read_planned();
  }

  void parse(run& out) {
    std::unordered_map<std::size_t, std::unique_ptr<block_parser>> parsers;
    parsed_block parsed(false);
    std::vector<std::pair<std::size_t, std::size_t>> made;  // Each record's place and count.
    for (std::size_t at = 0; at < wanted_.size(); ++at) {
      const std::optional<std::string_view> bytes = bytes_of(at);
      if (!bytes) {
        continue;
      }
      std::unique_ptr<block_parser>& parser = parsers[wanted_[at].address.file];
      if (!parser) {
        parser = index_[wanted_[at].address.file].decoder->make_parser();
      }
      const std::size_t before = parsed.size();
      parser->parse(*bytes, parsed);
      made.emplace_back(at, parsed.size() - before);
    }
    std::vector<parsed_block::piece> pieces = std::move(parsed).finish();
    auto piece = pieces.begin();
    for (const auto& [at, count] : made) {
      for (std::size_t each = 0; each < count; ++each) {
        if (piece->records.empty()) {
          fail(at, error_at(place_of(at, piece->failure_offset), piece->cause), false);
          ++piece;
        } else {
          count == 1 ? piece->records.move_to(out, 1) : piece->records.drop(1);
        }
      }
      if (count != 1) {
        fail(at, error_at(place_of(at), changed_since_scan), true);
      }
    }
  }

 private:
  /// Where a record's bytes will be: in the ranges from `range` on, one for each piece.
  struct planned_read {
    std::size_t range = 0;
    record_extent extent;
  };

  void plan(std::size_t at, const file& source) {
    const record_address address = wanted_[at].address;
    const record_extent extent = extent_of(index_[address.file], address.record);
    if (extent.pieces == 1 && ranges_.size() > planned_from_ && ranges_.back().source == &source &&
        ranges_.back().offset + ranges_.back().size == extent.offset) {
      ranges_.back().size += extent.size;  // Neighbours share a read.
    } else {
      for (std::uint64_t piece = 0; piece < extent.pieces; ++piece) {
        ranges_.push_back({&source, extent.offset + (piece * extent.stride), extent.size});
      }
    }
    reads_[at] = {ranges_.size() - extent.pieces, extent};
  }

  task<void> read_planned() {
    const std::span<file_range> ranges = std::span(ranges_).subspan(planned_from_);
    planned_from_ = ranges_.size();
    // One allocation, so that padding follows each range.
    const std::size_t unit = owner_.source_.settings().direct ? direct_alignment : 1;
    const auto span_of = [unit](const file_range& range) {
      return ((range.offset % unit) + range.size + unit - 1) / unit * unit;
    };
    std::size_t total = unit + block_padding;
    for (const file_range& range : ranges) {
      total += span_of(range);
    }
    const buffer space = buffer::allocate(total);
    std::size_t used = unit - (reinterpret_cast<std::uintptr_t>(space.data()) % unit);
    for (file_range& range : ranges) {
      range.bytes = space.slice(used, span_of(range));
      used += range.bytes.size();
    }
    co_await read_ranges(ranges, reads_in_flight);
  }

  /// Nothing if the record has failed.
  std::optional<std::string_view> bytes_of(std::size_t at) {
    const auto& [first, extent] = reads_[at];
    if (wanted_[at].failure) {
      return std::nullopt;
    }
    const std::span<const file_range> ranges = std::span(ranges_).subspan(first, extent.pieces);
    for (const file_range& range : ranges) {
      if (range.failure || range.bytes.size() != range.size) {
        fail(at, range.failure ? range.failure : error_at(place_of(at), changed_since_scan), true);
        return std::nullopt;
      }
    }
    if (extent.pieces == 1) {
      return chars_of(ranges[0].bytes).substr(extent.offset - ranges[0].offset, extent.size);
    }
    joined_.clear();
    for (const file_range& range : ranges) {
      joined_ += chars_of(range.bytes);
    }
    joined_.append(block_padding, '\0');
    return std::string_view(joined_).substr(0, extent.size * extent.pieces);
  }

  [[nodiscard]] error_place place_of(std::size_t at, std::uint64_t into = 0) const {
    const record_address address = wanted_[at].address;
    return {.file = owner_.source_.files()[address.file].name(),
            .by_line = false,
            .before = address.record,
            .offset = extent_of(index_[address.file], address.record).offset + into};
  }

  void fail(std::size_t at, std::exception_ptr failure, bool breaks) noexcept {
    wanted_[at].failure = std::move(failure);
    wanted_[at].breaks = breaks;
  }

  record_fetcher& owner_;
  const file_index& index_;
  std::span<fetched_record> wanted_;
  std::vector<planned_read> reads_;
  std::vector<file_range> ranges_;
  std::size_t planned_from_ = 0;  // The ranges before this have been read.
  std::string joined_;
};

record_fetcher::record_fetcher(const file_source& source)
    : source_(source), most_kept_(files_to_keep_open()) {}

std::uint64_t record_fetcher::cost_of(record_address address) const noexcept {
  const record_extent extent = extent_of(source_.index()[address.file], address.record);
  const std::uint64_t overhead = source_.settings().direct ? direct_alignment : sizeof(file_range);
  return extent.pieces * (extent.size + overhead);
}

task<void> record_fetcher::fetch(std::span<fetched_record> wanted, run& out) {
  call work(*this, wanted);
  co_await work.read();
  work.parse(out);
}

task<file> record_fetcher::open(std::size_t number) {
  file opened = find_kept(number);
  if (opened) {
    co_return opened;
  }
  const file_open_options options{.direct = source_.settings().direct};
  opened = co_await file::open(source_.files()[number].path, options);
  const file_status& scanned = source_.index()[number].status;
  if (opened.size() != scanned.size || opened.status().modified != scanned.modified) {
    throw data_error(std::string(changed_since_scan));
  }
  keep(number, opened);
  co_return opened;
}

file record_fetcher::find_kept(std::size_t number) {
  const std::lock_guard lock(mutex_);
  const auto found = kept_.find(number);
  return found != kept_.end() ? found->second : file();
}

void record_fetcher::keep(std::size_t number, const file& opened) {
  const std::lock_guard lock(mutex_);
  if (kept_.size() == most_kept_) {
    kept_.erase(kept_.begin());
  }
  kept_.emplace(number, opened);
}

}  // namespace levada::detail
