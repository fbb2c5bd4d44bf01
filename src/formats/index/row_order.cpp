#include "formats/index/row_order.hpp"

#include <algorithm>

namespace levada::detail {

row_order::row_order(const planned_source& source, std::optional<std::uint64_t> key)
    : source_(&source), key_(key) {
  for (std::uint64_t index = 0; key && index < source.size().value_or(0);) {
    const row_span rows = source.find(index);
    const planned_file& file = source[rows.file];
    const bool is_failure = rows.split.first_row == file.rows();
    if (is_failure || groups_.empty() || rows.split.first_row == 0 ||
        !file.plan->stays_after_previous(rows.split.number)) {
      groups_.push_back({.stored_first = index, .is_failure = is_failure});
    }
    groups_.back().rows += rows.count;
    index = saturating_sum(index, rows.count);
  }
  shuffle_by_key(groups_, key.value_or(0));
  for (std::uint64_t first = 0; row_group & group : groups_) {
    group.first = std::exchange(first, saturating_sum(first, group.rows));
    if (group.is_failure) {
      failures_.push_back(group.first);
    }
  }
}

row_span row_order::find(std::uint64_t index) const noexcept {
  if (key_) {
    const row_group& group = std::ranges::upper_bound(groups_, index, {}, &row_group::first)[-1];
    index = std::min(saturating_sum(group.stored_first, index - group.first), *source_->size() - 1);
  }
  return source_->find(index);
}

std::uint64_t row_order::next_failure(std::uint64_t index) const noexcept {
  const auto next = std::ranges::lower_bound(failures_, index);
  return !key_ ? source_->next_failure(index) : next != failures_.end() ? *next : automatic.value();
}

}  // namespace levada::detail
