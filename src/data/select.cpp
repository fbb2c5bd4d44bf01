// Choosing and joining records: slice, split, copy, take and concat.

#include <algorithm>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/data/record_batch.hpp>

#include "data/support.hpp"

namespace levada {
namespace {

void require_slice(std::string_view whose, std::size_t size, std::size_t first, std::size_t count) {
  if (first > size || count > size - first) {
    throw usage_error(
        fmt::format("a slice of {} must lie within its {} records, but is {} from position {}",
                    whose, size, count, first));
  }
}

/// The offsets of `range`, starting at 0. Those at the front need no copy.
buffer offsets_from_zero(const buffer& offsets, detail::entry_range range) {
  constexpr std::size_t width = sizeof(std::int64_t);
  buffer view = offsets.slice(range.first * width, (range.size() + 1) * width);
  const auto old = view.as<const std::int64_t>();
  if (old.front() == 0) {
    return view;
  }
  buffer shifted = buffer::allocate(view.size());
  std::ranges::transform(old, shifted.as<std::int64_t>().begin(),
                         [start = old.front()](std::int64_t offset) { return offset - start; });
  return shifted;
}

template <class Whole>
std::vector<Whole> split_evenly(const Whole& whole, std::size_t parts) {
  detail::at_least_one(parts, "the number of parts");
  const std::size_t smaller = parts - (whole.size() % parts);
  std::vector<Whole> views;
  views.reserve(parts);
  for (std::size_t first = 0; views.size() < parts; first += views.back().size()) {
    views.push_back(whole.slice(first, (whole.size() / parts) + (views.size() < smaller ? 0 : 1)));
  }
  return views;
}

void overwrite(buffer& destination, const buffer& source) {
  destination.renew(source.size());
  std::copy_n(source.data(), source.size(), destination.data());
}

/// Joins what `part_of` gives for 0 up to `count`, which are of one type.
template <class PartOf>
column joined(std::size_t count, PartOf part_of) {
  std::size_t records = 0;
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const column& part = part_of(index);
    detail::require_host(part);
    records += part.size();
    bytes += part.parts().values.size();
  }
  detail::column_writer out(part_of(0).type());
  out.reserve(records, bytes);
  for (std::size_t index = 0; index < count; ++index) {
    const column& part = part_of(index);
    out.append_entries(part.parts(), 0, 0, part.size());
  }
  return {part_of(0).name(), std::move(out).finish(), detail::trusted{}};
}

}  // namespace

column column::slice(natural first, natural count) const {
  if (first > size() || count > size() - first) {
    require_slice(detail::label_of(*this), size(), first, count);
  }
  const bool strings = detail::is_string(type().element());
  if (strings || depth() != 0) {
    detail::require_host(*this);
  }
  column_parts view = parts_;
  detail::entry_range range{first, first + count};
  for (column_level& level : view.levels) {
    level.count = range.size();
    if (!level.nulls.empty()) {
      level.nulls = level.nulls.slice(range.first, range.size());
    }
    if (!level.offsets.empty()) {
      const detail::entry_range items = detail::inside(level.offsets, range);
      level.offsets = offsets_from_zero(level.offsets, std::exchange(range, items));
    }
  }
  range = {range.first * type().row_size(), range.last * type().row_size()};
  if (strings) {
    view.string_offsets = offsets_from_zero(parts_.string_offsets, range);
    range = detail::inside(parts_.string_offsets, range);
  }
  const std::size_t width = detail::width_of(type().element());
  view.values = parts_.values.slice(range.first * width, range.size() * width);
  return {name_, std::move(view), detail::trusted{}};
}

std::vector<column> column::split(natural parts) const { return split_evenly(*this, parts); }

column column::copy() const { return concat(std::span(this, 1)); }

void column::copy_to(column& destination) const {
  detail::require_host(*this);
  if (type().element() == dtype::object || &destination == this) {
    destination = copy();
    return;
  }
  column_parts into = std::move(destination.parts_);
  into.type = type();
  into.device = device();
  into.levels.resize(parts_.levels.size());
  for (std::size_t level = 0; level < into.levels.size(); ++level) {
    into.levels[level].count = parts_.levels[level].count;
    overwrite(into.levels[level].offsets, parts_.levels[level].offsets);
    overwrite(into.levels[level].nulls, parts_.levels[level].nulls);
  }
  overwrite(into.string_offsets, parts_.string_offsets);
  overwrite(into.values, parts_.values);
  destination = column(name_, std::move(into), detail::trusted{});
}

column column::take(const detail::index_list& indices) const {
  detail::require_host(*this);
  const std::vector<std::int64_t>& wanted = indices.numbers;
  const auto outside = [&](std::int64_t index) { return std::size_t(index) >= size(); };
  if (const auto found = std::ranges::find_if(wanted, outside); found != wanted.end()) {
    throw usage_error(fmt::format("{}: index {} must be from 0 to below its size, {}, but is {}",
                                  detail::label_of(*this), found - wanted.begin(), size(), *found));
  }
  detail::column_writer out(type());
  const bool even = depth() == 0 && !detail::is_string(type().element()) && !wanted.empty();
  out.reserve(wanted.size(), even ? parts_.values.size() / size() * wanted.size() : 0);
  for (std::size_t first = 0, last = 1; first < wanted.size(); first = last++) {
    while (last < wanted.size() && wanted[last] == wanted[last - 1] + 1) {
      ++last;
    }
    out.append_entries(parts_, 0, static_cast<std::size_t>(wanted[first]), last - first);
  }
  return {name_, std::move(out).finish(), detail::trusted{}};
}

column column::concat(std::span<const column> parts) {
  detail::at_least_one(parts.size(), "the number of columns to join");
  for (const column& part : parts) {
    if (part.type() != parts.front().type()) {
      throw data_error(fmt::format("{} of part {} must be {}, as in the others, but is {}",
                                   detail::label_of(part), &part - parts.data(),
                                   parts.front().type().to_string(), part.type().to_string()));
    }
  }
  return joined(parts.size(), [&](std::size_t index) -> const column& { return parts[index]; });
}

record_batch record_batch::slice(natural first, natural count) const {
  auto views = detail::each_column(*this, [&](auto& each) { return each.slice(first, count); });
  require_slice("a batch", size_, first, count);
  return {schema_, std::move(views), count};
}

std::vector<record_batch> record_batch::split(natural parts) const {
  return split_evenly(*this, parts);
}

record_batch record_batch::copy() const {
  return {schema_, detail::each_column(*this, [](auto& each) { return each.copy(); }), size_};
}

void record_batch::copy_to(record_batch& destination) const {
  if (&destination == this || !device().is_host()) {
    destination = copy();
    return;
  }
  std::vector<column> copies = std::exchange(destination, {}).columns_;
  copies.resize(columns_.size(), column({}, {}, detail::trusted{}));
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    columns_[index].copy_to(copies[index]);
  }
  destination = record_batch(schema_, std::move(copies), size_);
}

record_batch record_batch::take(const detail::index_list& indices) const {
  return {schema_, detail::each_column(*this, [&](auto& each) { return each.take(indices); }),
          indices.numbers.size()};
}

record_batch record_batch::concat(std::span<const record_batch> parts) {
  std::vector<const record_batch*> real;
  std::size_t size = 0;  // Records may have no columns to count them by.
  for (const record_batch& part : parts) {
    size += part.size_;
    if (!part.empty() || !part.schema_.empty()) {
      real.push_back(&part);
      if (part.schema_ != real.front()->schema_) {
        detail::require_same_columns(real.front()->schema_, part.schema_, "batch",
                                     static_cast<std::size_t>(&part - parts.data()));
      }
    }
  }
  if (real.empty()) {
    return {};
  }
  return {real.front()->schema_,
          detail::each_column(*real.front(),
                              [&](const column& first) {
                                return joined(real.size(), [&](std::size_t index) -> const column& {
                                  return (*real[index])[first.name()];
                                });
                              }),
          size};
}

}  // namespace levada
