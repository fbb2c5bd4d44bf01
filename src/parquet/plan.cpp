#include "parquet/plan.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/async/all.hpp>

#include "parquet/column_assembly.hpp"
#include "parquet/logical.hpp"
#include "parquet/page_map.hpp"
#include "parquet/splits.hpp"

namespace levada::detail::parquet {
namespace {

constexpr std::size_t columns_located_at_once = 16;

/// The columns of a split are shared among tasks, each with at least this much to decode. A split
/// of the usual size is faster on the core that has read it, while other cores have other splits.
constexpr std::uint64_t least_bytes_a_task = std::uint64_t{8} << 20U;
constexpr std::uint64_t most_column_tasks = 16;

std::vector<std::uint64_t> rows_of_splits(const file_contents& file) {
  std::vector<std::uint64_t> rows(file.splits.size());
  std::ranges::transform(file.splits, rows.begin(), &row_split::rows);
  return rows;
}

class parquet_plan final : public file_plan {
 public:
  parquet_plan(const std::string& path, file_contents contents, const read_settings& settings)
      : file_plan(rows_of_splits(contents)),
        settings_(settings),
        file_(std::move(contents)),
        offered_(columns_of_file(path, file_.leaves, settings)),
        first_maps_(file_.groups.size()) {
    for (const row_split& split : file_.splits) {
      const row_group& group = file_.groups[split.group];
      if (split.first == 0 && !is_whole(split)) {
        first_maps_[split.group] = maps_.size();
        for (std::size_t at = 0; at < file_.leaves.size(); ++at) {
          maps_.emplace_back(file_.leaves[at], group.chunks[at], group.rows);
        }
      }
    }
  }

  [[nodiscard]] const file_columns& offered() const noexcept { return offered_; }

  void adopt(const schema& layout) {
    layout_ = layout;
    matched_ = match_columns(offered_, layout, settings_);
    for (const offered_column* const each : matched_) {
      if (each != nullptr && each->leaf_index) {
        read_leaves_.push_back(*each->leaf_index);
      }
    }
  }

  [[nodiscard]] task<std::vector<split_part>> locate(std::uint64_t split, byte_source& file,
                                                     request_limits limits) const override {
    if (split >= file_.splits.size() || is_whole(file_.splits[split])) {
      co_return std::vector<split_part>();
    }
    const row_split& rows = file_.splits[split];
    for (std::size_t at = 0; at < read_leaves_.size();) {
      std::vector<task<void>> some;
      while (at < read_leaves_.size() && some.size() < columns_located_at_once) {
        some.push_back(locate_column(rows, read_leaves_[at++], file, limits.gap_bytes != 0));
      }
      co_await levada::all(std::move(some));
    }
    co_return parts_of(split);
  }

  void add_ranges(std::uint64_t split, std::vector<byte_range>& ranges) const override {
    const row_split rows = split_at(split);
    for (const std::size_t index : read_leaves_) {
      const page_range found = pages_of(rows, index);
      if (found.dictionary.size != 0) {
        ranges.push_back(found.dictionary);
      }
      ranges.push_back(found.pages);
    }
  }

  [[nodiscard]] std::uint64_t decoded_bytes(std::uint64_t split) const override {
    const row_split rows = split_at(split);
    return rows.decoded_bytes + rows.page_bytes;
  }

  [[nodiscard]] bool stays_after_previous(std::uint64_t split) const override {
    return file_.splits[split].first != 0;
  }

  [[nodiscard]] schema layout() const override { return layout_; }

  [[nodiscard]] std::string description() const override {
    std::set<std::string_view> codecs;
    for (const row_group& group : file_.groups) {
      for (const column_chunk& chunk : group.chunks) {
        codecs.insert(name_of(chunk.compression));
      }
    }
    const std::size_t groups = file_.groups.size();
    return fmt::format("{}{} in {} row group{}", fmt::join(codecs, " and "),
                       codecs.empty() ? "none" : "", groups, groups == 1 ? "" : "s");
  }

  [[nodiscard]] std::unique_ptr<split_decoder> make_decoder() const override {
    return std::make_unique<decoder>(*this);
  }

 private:
  class decoder final : public split_decoder {
   public:
    explicit decoder(const parquet_plan& plan) : plan_(plan) {}

    task<void> prepare(std::uint64_t split, std::span<const std::string_view> blocks) override {
      rows_ = plan_.split_at(split);
      jobs_.clear();
      for (const offered_column* const source : plan_.matched_) {
        column_job& job = jobs_.emplace_back();
        if (source != nullptr && source->leaf_index) {
          job.pages = plan_.pages_of(rows_, *source->leaf_index);
          job.blocks = blocks.first(job.pages.dictionary.size != 0 ? 2 : 1);
          blocks = blocks.subspan(job.blocks.size());
        }
      }
      next_job_ = 0;
      const std::uint64_t count = std::min<std::uint64_t>(
          {rows_.decoded_bytes / least_bytes_a_task, plan_.read_leaves_.size(), most_column_tasks});
      std::vector<task<void>> workers;
      while (workers.empty() || workers.size() < count) {
        workers.push_back(take_jobs());
      }
      task<void> working =
          count <= 1 ? std::move(workers.front()) : levada::all(std::move(workers));
      co_await std::move(working);
    }

    void decode(std::uint64_t /*split*/, std::span<const std::string_view> /*blocks*/,
                split_output& out) override {
      std::vector<column> columns;
      for (column_job& job : jobs_) {
        if (job.failure) {
          fail_in_chunk(rows_.group, plan_.layout_[columns.size()].name(), *job.failure);
        }
        columns.push_back(std::move(*job.decoded));
      }
      out.add(record_batch(plan_.layout_, std::move(columns)));
    }

   private:
    struct column_job {
      page_range pages;
      std::span<const std::string_view> blocks;
      std::optional<column> decoded;
      std::optional<data_error> failure;
    };

    /// A failure waits in its job, so that the error names the same column on any schedule.
    task<void> take_jobs() {
      page_opener opener(plan_.settings_.largest_page);
      for (std::size_t at = next_job_++; at < jobs_.size(); at = next_job_++) {
        try {
          jobs_[at].decoded =
              decode_column(jobs_[at], plan_.matched_[at], plan_.layout_[at], opener);
        } catch (const data_error& cause) {
          jobs_[at].failure = cause;
        }
      }
      co_return;
    }

    column decode_column(const column_job& job, const offered_column* source, const field& wanted,
                         page_opener& opener) const {
      if (job.blocks.empty()) {
        return constant_column(source != nullptr ? source->constant : std::nullopt, rows_.rows,
                               wanted, opener.largest_column());
      }
      const leaf& stored = plan_.file_.leaves[*source->leaf_index];
      const row_group& group = plan_.file_.groups[rows_.group];
      const std::uint64_t end = rows_.first + rows_.rows;
      const wanted_rows some{
          .blocks = job.blocks,
          .skipped = rows_.first - job.pages.rows_before,
          .count = rows_.rows,
          .starts_chunk = job.pages.starts_chunk,
          .ends_chunk = end == group.rows,
          .share = plan_.is_whole(rows_)
                       ? 1
                       : plan_.map_of(rows_, *source->leaf_index).share_of_rows(rows_.first, end)};
      return assemble(decode_rows(stored, group.chunks[*source->leaf_index], some, opener), stored,
                      wanted);
    }

    const parquet_plan& plan_;
    row_split rows_;
    std::vector<column_job> jobs_;  // For each field.
    std::atomic<std::size_t> next_job_{0};
  };

  /// The numbers of parts follow those of the planned splits.
  [[nodiscard]] row_split split_at(std::uint64_t number) const {
    if (number < file_.splits.size()) {
      return file_.splits[number];
    }
    const std::lock_guard lock(dividing_);
    return parts_[number - file_.splits.size()];
  }

  /// Once its pages are located.
  [[nodiscard]] std::vector<split_part> parts_of(std::uint64_t split) const {
    const row_split& rows = file_.splits[split];
    std::vector<page_load> loads;
    for (const std::size_t index : read_leaves_) {
      std::ranges::copy(map_of(rows, index).loads_of(rows.first, rows.first + rows.rows),
                        std::back_inserter(loads));
    }
    const std::vector<row_split> parts = divide(rows, std::move(loads));
    if (parts.empty()) {
      return {};
    }
    const std::lock_guard lock(dividing_);
    std::vector<split_part>& numbered = divided_[split];
    for (const row_split& part : std::span(parts).subspan(numbered.size())) {
      parts_.push_back(part);
      numbered.push_back({file_.splits.size() + parts_.size() - 1, part.rows});
    }
    return numbered;
  }

  [[nodiscard]] bool is_whole(const row_split& rows) const noexcept {
    return rows.rows == file_.groups[rows.group].rows;
  }

  [[nodiscard]] page_map& map_of(const row_split& rows, std::size_t index) const {
    return maps_[first_maps_[rows.group] + index];
  }

  task<void> locate_column(const row_split& rows, std::size_t index, byte_source& file,
                           bool reads_through) const {
    try {
      co_await map_of(rows, index)
          .extend(file, rows.first + rows.rows, settings_.largest_page, reads_through);
    } catch (const data_error& cause) {
      fail_in_chunk(rows.group, file_.leaves[index].name, cause);
    }
  }

  [[nodiscard]] page_range pages_of(const row_split& rows, std::size_t index) const {
    const column_chunk& chunk = file_.groups[rows.group].chunks[index];
    return is_whole(rows) ? page_range{{}, {chunk.offset, chunk.stored_bytes}, 0, true}
                          : map_of(rows, index).find(rows.first, rows.first + rows.rows);
  }

  const read_settings& settings_;
  file_contents file_;
  file_columns offered_;
  // For each leaf of each row group that has several splits.
  mutable std::deque<page_map> maps_;
  std::vector<std::size_t> first_maps_;
  mutable std::mutex dividing_;  // Guards the two below.
  mutable std::vector<row_split> parts_;
  mutable std::map<std::uint64_t, std::vector<split_part>> divided_;

  schema layout_;
  std::vector<const offered_column*> matched_;  // For each field.
  std::vector<std::size_t> read_leaves_;        // In the order of the fields.
};

class parquet_input final : public planned_format {
 public:
  explicit parquet_input(read_settings settings) : settings_(std::move(settings)) {}

  [[nodiscard]] task<std::unique_ptr<file_plan>> plan(byte_source& file) const override {
    file_contents contents = co_await read_contents(file, settings_);
    co_return std::make_unique<parquet_plan>(file.name(), std::move(contents), settings_);
  }

  void unify(std::span<file_plan* const> plans) const override {
    if (plans.empty()) {
      return;  // The files' own errors say more than a missing column would.
    }
    std::vector<const file_columns*> files;
    for (const file_plan* const each : plans) {
      files.push_back(&static_cast<const parquet_plan*>(each)->offered());
    }
    const schema layout = common_layout(files, settings_);
    for (file_plan* const each : plans) {
      static_cast<parquet_plan*>(each)->adopt(layout);
    }
  }

 private:
  read_settings settings_;
};

}  // namespace

std::shared_ptr<const planned_format> make_format(read_settings settings) {
  return std::make_shared<parquet_input>(std::move(settings));
}

}  // namespace levada::detail::parquet
