#include "formats/index/planned_source.hpp"

#include <algorithm>

namespace levada::detail {

task<void> planned_source::prepare(stream_context* stream) {
  co_await files_->list(stream);
  const async_mutex::guard held = co_await preparing_.lock();
  if (prepared_.load()) {
    co_return;
  }
  planned_ = co_await planner_(stream);
  ends_.assign(1, 0);
  const auto [part, parts] = files_->part();
  for (const planned_file& each : planned_) {
    first_row_ = portion_of(each.rows(), part, parts);
    const std::uint64_t rows = portion_of(each.rows(), part + 1, parts) - first_row_;
    const bool fails = each.failure && part + 1 == parts;
    ends_.push_back(saturating_sum(ends_.back(), saturating_sum(rows, fails ? 1 : 0)));
    if (fails) {
      failures_.push_back(ends_.back() - 1);
    }
  }
  prepared_.store(true);
}

std::optional<std::uint64_t> planned_source::size() const noexcept {
  return prepared_.load() ? std::optional(ends_.back()) : std::nullopt;
}

std::uint64_t planned_source::next_failure(std::uint64_t index) const noexcept {
  const auto next = std::ranges::lower_bound(failures_, index);
  return next != failures_.end() ? *next : automatic.value();
}

row_span planned_source::find(std::uint64_t index) const noexcept {
  const auto start = std::ranges::upper_bound(ends_, index) - 1;
  const auto file = static_cast<std::size_t>(start - ends_.begin());
  const std::uint64_t row = first_row_ + index - *start;
  const file_split split = row < planned_[file].rows() ? planned_[file].plan->split_of(row)
                                                       : file_split{.first_row = row, .rows = 1};
  const std::uint64_t first = row - split.first_row;
  return {.file = file,
          .split = split,
          .first = first,
          .count = std::min(split.rows - first, start[1] - index)};
}

}  // namespace levada::detail
