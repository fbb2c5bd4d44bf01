#include "formats/index/row_order.hpp"

#include <algorithm>

#include <levada/base/random.hpp>

namespace levada::detail {

row_order::row_order(const planned_source& source, std::optional<std::uint64_t> key)
    : source_(&source), key_(key) {
  for (std::uint64_t index = 0; key && index < source.size().value_or(0);) {
    const row_span rows = source.find(index);
    const planned_file& file = source[rows.file];
    const bool is_failure = rows.split.first_row == file.rows();
    if (is_failure || groups_.empty() || rows.split.first_row == 0 ||
        !file.plan->continues_group(rows.split.number)) {
      groups_.push_back({.stored_first = index, .is_failure = is_failure});
    }
    groups_.back().rows += rows.count;
    index = saturating_sum(index, rows.count);
  }
  random_generator random(key.value_or(0));
  std::uint64_t first = 0;
  for (std::size_t at = 0; at < groups_.size(); ++at) {
    std::swap(groups_[at], groups_[at + random.below(groups_.size() - at)]);
    groups_[at].first = std::exchange(first, saturating_sum(first, groups_[at].rows));
    if (groups_[at].is_failure) {
      failures_.push_back(groups_[at].first);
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
