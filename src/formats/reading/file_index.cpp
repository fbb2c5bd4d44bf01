#include "formats/reading/file_index.hpp"

#include <algorithm>
#include <atomic>

#include <fmt/format.h>

#include <levada/async/all.hpp>
#include <levada/base/random.hpp>
#include <levada/io/file_system.hpp>

#include "formats/reading/block_reader.hpp"
#include "formats/reading/file_error.hpp"
#include "formats/reading/index_file.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t most_scans_at_once = 8;

/// Each piece of a row is a read of its own.
constexpr std::uint64_t most_row_pieces = std::uint64_t{1} << 20U;

struct scan_job {
  std::span<const file_entry> entries;
  const file_format& format;
  const file_settings& settings;
  std::vector<indexed_file> files;
  bool offsets_known = false;
  std::atomic<std::size_t> next{0};
};

/// Keeps the whole rows of a grid, and throws if the file has fewer or more.
void fit_grid(indexed_file& out) {
  row_grid& grid = *out.grid;
  const std::uint64_t stored = out.status.size - std::min(out.status.size, out.offsets.front());
  const std::uint64_t promised = grid.rows;
  if (grid.rows * grid.row_bytes > stored) {
    grid.rows = grid.pieces == 1 ? stored / grid.row_bytes : 0;
    throw data_error(fmt::format("the file is cut short: its header promises {} rows", promised));
  }
  if (grid.rows * grid.row_bytes < stored) {
    throw data_error(fmt::format("the file goes on behind the {} rows of its header", promised));
  }
}

task<void> scan_records(const scan_job& job, const file_entry& entry, indexed_file& out) {
  const format_traits traits = job.format.traits();
  file_input input(entry, traits, job.settings);
  block_reader reader(input, *out.decoder, traits, job.settings.max_record_bytes, 0);
  try {
    while (!reader.pass_header()) {
      co_await reader.read_more();
    }
  } catch (const data_error&) {
    if (!input.compressed()) {
      throw;
    }
  }
  if (input.compressed()) {
    throw usage_error(fmt::format("{}: the option indexed needs uncompressed files, but this is {}",
                                  entry.name(), input.compression()));
  }
  out.grid = reader.ended() ? std::nullopt : out.decoder->grid();
  if (out.grid) {
    if (out.grid->pieces > most_row_pieces) {
      throw usage_error(fmt::format(
          "{}: the option indexed needs rows this long to be stored in C order", entry.name()));
    }
    out.offsets = {reader.offset()};
    fit_grid(out);
  } else if (traits.whole_file) {
    if (out.status.size > job.settings.max_record_bytes) {
      throw_record_too_large(out.status.size, job.settings.max_record_bytes);
    }
    out.offsets = {0, out.status.size};
  } else if (!job.offsets_known) {
    std::vector<std::size_t> starts;
    while (true) {
      const std::optional<raw_block> block = co_await reader.next();
      if (!block) {
        break;
      }
      starts.clear();
      out.decoder->locate(chars_of(block->bytes), starts);
      out.offsets.pop_back();
      for (const std::size_t start : starts) {
        out.offsets.push_back(block->offset + start);
      }
      out.offsets.push_back(reader.offset());
    }
  }
}

task<void> scan_some(scan_job& job) {
  for (std::size_t number = job.next++; number < job.entries.size(); number = job.next++) {
    const file_entry& entry = job.entries[number];
    indexed_file& out = job.files[number];
    try {
      out.decoder = job.format.make_decoder(entry.name());
      co_await scan_records(job, entry, out);
    } catch (const data_error&) {
      // Only damage is found in the same place by every scan. An `io_error` must end this one, or
      // all later records would have other numbers than on another rank or before a checkpoint.
      if (job.offsets_known && !out.grid) {
        out.offsets = {0};
      }
      const std::uint64_t rows = out.grid ? out.grid->rows * out.grid->row_bytes : 0;
      out.failure = placed({entry.name(), false, out.records(), out.offsets.back() + rows},
                           std::current_exception());
    }
    out.offsets.shrink_to_fit();
  }
}

/// Changes with anything that could move a record.
std::uint64_t stamp_of(const scan_job& job, const std::string& arguments) {
  std::uint64_t stamp = digest(
      fmt::format("{}({}) {}", job.format.traits().name, arguments, job.settings.max_record_bytes),
      digest_of_names(job.entries));
  for (const indexed_file& each : job.files) {
    stamp = derive_key(derive_key(stamp, each.status.size),
                       static_cast<std::uint64_t>(each.status.modified));
  }
  return stamp;
}

}  // namespace

file_index::file_index(std::vector<indexed_file> files) : files_(std::move(files)) {
  std::uint64_t total = 0;
  for (const indexed_file& each : files_) {
    ends_.push_back(total += each.records() + (each.failure ? 1 : 0));
  }
}

record_address file_index::find(std::uint64_t element) const noexcept {
  const auto file =
      static_cast<std::size_t>(std::ranges::upper_bound(ends_, element) - ends_.begin());
  return {.file = file, .record = element - (file == 0 ? 0 : ends_[file - 1])};
}

task<file_index> index_files(std::span<const file_entry> files, const file_format& format,
                             const file_settings& settings, std::string arguments) {
  scan_job job{.entries = files, .format = format, .settings = settings, .files = {}};
  for (const file_entry& entry : files) {
    const std::optional<file_status> status = co_await status_of(entry.path);
    indexed_file& added = job.files.emplace_back();
    added.status = status.value_or(file_status());
    added.offsets = {0};
  }
  const std::uint64_t stamp = stamp_of(job, arguments);
  if (!settings.index_file.empty()) {
    job.offsets_known = co_await load_index(settings.index_file, stamp, job.files);
  }

  std::vector<task<void>> scans;
  while (scans.size() < std::min(most_scans_at_once, files.size())) {
    scans.push_back(scan_some(job));
  }
  co_await levada::all(std::move(scans));

  // A broken file is scanned each time, since only the scan can say what is wrong with it.
  if (!settings.index_file.empty() && !job.offsets_known &&
      std::ranges::none_of(job.files, [](const indexed_file& each) { return !!each.failure; })) {
    co_await save_index(settings.index_file, stamp, job.files);
  }
  co_return file_index(std::move(job.files));
}

}  // namespace levada::detail
