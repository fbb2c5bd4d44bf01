// Adding, removing and measuring levels of lists.

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/data/record_batch.hpp>

#include "data/support.hpp"

namespace levada {
namespace {

using starts_list = std::vector<std::int64_t>;

void require_row_starts(const column& rows, const starts_list& starts, std::size_t level) {
  const auto fail = [&](const std::string& rule) {
    throw data_error(
        fmt::format("{}: the starts of level {} must {}", detail::label_of(rows), level, rule));
  };
  if (starts.empty()) {
    fail("start at 0, but there are none");
  }
  if (starts.front() != 0) {
    fail(fmt::format("start at 0, but position 0 is {}", starts.front()));
  }
  if (const auto fall = std::ranges::is_sorted_until(starts); fall != starts.end()) {
    fail(fmt::format("never fall, but position {} is {} after {}", fall - starts.begin(), fall[0],
                     fall[-1]));
  }
  if (static_cast<std::size_t>(starts.back()) != rows.size()) {
    fail(fmt::format("end at {}, the number of rows, but position {} is {}", rows.size(),
                     starts.size() - 1, starts.back()));
  }
}

/// The offsets of the lists that begin at `starts` among those that begin at `inner`.
starts_list offsets_among(const column& rows, const starts_list& starts, const starts_list& inner,
                          std::size_t level) {
  starts_list offsets(starts.size());
  for (std::size_t index = 1; index < starts.size(); ++index) {
    const auto last = std::ranges::upper_bound(inner, starts[index]) - 1;
    if (*last != starts[index]) {
      throw data_error(fmt::format(
          "{}: each start of level {} must be a start of level {} too, but position {} is {}",
          detail::label_of(rows), level, level + 1, index, starts[index]));
    }
    offsets[index] = last - inner.begin();
  }
  return offsets;
}

}  // namespace

column column::nest(const detail::index_list& offsets) const {
  detail::require_host(*this);
  column_parts nested = parts_;
  nested.type = type().with_depth(depth() + 1);
  nested.levels.insert(nested.levels.begin(),
                       {.count = std::max<std::size_t>(offsets.numbers.size(), 1) - 1,
                        .offsets = buffer::copy_of(std::as_bytes(std::span(offsets.numbers)))});
  return {name_, std::move(nested)};
}

column column::unnest() const {
  detail::require_lists(*this);
  column_parts items = parts_;
  items.type = type().with_depth(depth() - 1);
  items.levels.erase(items.levels.begin());
  return {name_, std::move(items), detail::trusted{}};
}

column column::nest_by_row_starts(const std::vector<starts_list>& starts) const {
  column nested = *this;
  for (std::size_t level = starts.size(); level-- != 0;) {
    require_row_starts(*this, starts[level], level);
    nested = nested.nest(level + 1 == starts.size()
                             ? starts[level]
                             : offsets_among(*this, starts[level], starts[level + 1], level));
  }
  return nested;
}

std::vector<starts_list> column::row_starts() const {
  std::vector<starts_list> starts(depth());
  for (std::size_t level = depth(); level-- != 0;) {
    for (const std::int64_t offset : offsets(level)) {
      const bool innermost = level + 1 == depth();
      starts[level].push_back(innermost ? offset : starts[level + 1][std::size_t(offset)]);
    }
  }
  return starts;
}

column column::merge_levels(natural level) const {
  const std::span<const std::int64_t> outer = offsets(level);
  const std::span<const std::int64_t> inner = offsets(level + 1);
  column_parts merged = parts_;
  merged.type = type().with_depth(depth() - 1);
  merged.levels.erase(merged.levels.begin() + static_cast<std::ptrdiff_t>(level + 1));
  merged.levels[level].offsets = buffer::allocate(outer.size_bytes());
  std::ranges::transform(outer, merged.levels[level].offsets.as<std::int64_t>().begin(),
                         [&](std::int64_t offset) { return inner[std::size_t(offset)]; });
  return {name_, std::move(merged), detail::trusted{}};
}

std::vector<std::int64_t> column::lengths(natural level) const {
  const std::span<const std::int64_t> starts = offsets(level);
  std::vector<std::int64_t> found(starts.size() - 1);
  std::ranges::transform(starts.subspan(1), starts, found.begin(), std::minus());
  return found;
}

std::size_t column::longest(natural level) const {
  const std::vector<std::int64_t> all = lengths(level);
  return all.empty() ? 0 : static_cast<std::size_t>(std::ranges::max(all));
}

std::vector<std::int64_t> column::longest_first() const {
  const std::vector<std::int64_t> length = lengths();
  std::vector<std::int64_t> order(length.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t index) {
    return std::pair(-length[static_cast<std::size_t>(index)], index);
  });
  return order;
}

record_batch record_batch::nest(const detail::index_list& offsets) const {
  auto nested = detail::each_column(*this, [&](auto& each) { return each.nest(offsets); });
  return record_batch(std::move(nested));
}

record_batch record_batch::nest_by_row_starts(const std::vector<starts_list>& starts) const {
  return record_batch(
      detail::each_column(*this, [&](auto& each) { return each.nest_by_row_starts(starts); }));
}

record_batch record_batch::unnest() const {
  const column& model = detail::first_with_lists(*this, "unnest");
  std::vector<std::int64_t> owners;
  for (std::int64_t owner = 0; const std::int64_t length : model.lengths()) {
    owners.insert(owners.end(), static_cast<std::size_t>(length), owner++);
  }
  const auto items_of = [&](const column& each) {
    if (each.depth() == 0) {
      return each.take(owners);
    }
    detail::require_same_lengths(model, each);
    return each.unnest();
  };
  return with_columns(detail::each_column(*this, items_of), owners.size());
}

record_batch record_batch::merge_levels(natural level) const {
  detail::first_with_lists(*this, "merge_levels", std::max<std::size_t>(level, level + 1));
  const auto merged = [&](const column& each) {
    return each.depth() > level + 1 ? each.merge_levels(level) : each;
  };
  return with_columns(detail::each_column(*this, merged), size_);
}

record_batch record_batch::group_by(std::string_view name) const {
  const column& ids = (*this)[name];
  std::vector<std::int64_t> offsets;
  for (std::size_t index = 0; index < size_; ++index) {
    if (ids.is_null(index) || index == 0 ||
        !detail::same_entries(ids.parts(), index - 1, ids.parts(), index, 1)) {
      offsets.push_back(static_cast<std::int64_t>(index));
    }
  }
  offsets.push_back(static_cast<std::int64_t>(size_));
  return nest(offsets);
}

record_batch record_batch::longest_first(std::string_view name) const {
  return take((*this)[name].longest_first());
}

}  // namespace levada
