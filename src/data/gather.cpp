// Records to a batch, one column at a time.

#include <algorithm>
#include <cstring>
#include <optional>

#include <levada/data/record_batch.hpp>

#include "data/support.hpp"

namespace levada {
namespace {

using detail::field_state;
using detail::record_block;

/// A column of single numbers, whose slots hold zero where they are null.
template <std::size_t Width>
void gather_numbers(std::span<const record> records, std::size_t index, std::size_t slot,
                    detail::column_writer& out) {
  std::byte* next = out.extend(records.size());
  bool any_null = false;
  for (const record& each : records) {
    std::memcpy(next, each.block()->bytes() + slot, Width);
    next += Width;
    any_null |= each.block()->state(index) == field_state::null;
  }
  for (std::size_t position = 0; any_null && position < records.size(); ++position) {
    if (records[position].block()->state(index) == field_state::null) {
      out.mark_null(0, position);
    }
  }
}

detail::payload_extent extent_in(const record& source, std::size_t slot) noexcept {
  return detail::load<detail::payload_extent>(source.block()->bytes() + slot);
}

void prefetch_after(const record& current, std::span<const record> records) noexcept {
  if (constexpr std::ptrdiff_t ahead = 4; &records.back() - &current >= ahead) {
    const record_block* const block = (&current)[ahead].block();
    detail::prefetch_block<false>(block, block->size);
  }
}

/// The usual case: each record has one string, one shaped row or one list, and none is null.
column_parts gather_plain(std::span<const record> records, std::size_t slot,
                          const column_type& type, std::size_t bytes) {
  column_parts parts{.type = type,
                     .levels = std::vector<column_level>(type.depth() + 1),
                     .values = buffer::allocate(bytes)};
  std::byte* next = parts.values.data();
  for (const record& each : records) {
    prefetch_after(each, records);
    const auto [offset, size] = extent_in(each, slot);
    std::memcpy(next, each.block()->payload_at(offset), size);
    next += size;
  }
  parts.levels.front().count = records.size();
  const bool strings = detail::is_string(type.element());
  if (strings || type.depth() != 0) {
    buffer& offsets = strings ? parts.string_offsets : parts.levels.front().offsets;
    offsets = buffer::allocate((records.size() + 1) * sizeof(std::int64_t));
    const std::size_t unit = type.row_size() * detail::width_of(type.element());
    std::int64_t* end = offsets.as<std::int64_t>().data();
    *end = 0;
    for (const record& each : records) {
      end[1] = end[0] + static_cast<std::int64_t>(extent_in(each, slot).size / unit);
      ++end;
    }
    parts.levels.back().count = strings ? records.size() : bytes / unit;
  }
  return parts;
}

/// Each record has one list of strings, in a nested payload. Gives nothing if a string is null.
std::optional<column_parts> gather_string_lists(std::span<const record> records, std::size_t slot,
                                                const column_type& type, std::size_t bytes) {
  constexpr std::size_t word = sizeof(std::int64_t);
  const auto words_of = [slot](const record& each) {
    return detail::array_at<std::int64_t>(each.block()->payload_at(extent_in(each, slot).offset));
  };
  std::size_t strings = 0;
  for (const record& each : records) {
    if (words_of(each)[1] != 0) {
      return std::nullopt;
    }
    strings += static_cast<std::size_t>(words_of(each)[0]);
  }
  column_parts parts{.type = type,
                     .levels = {{records.size(), buffer::allocate((records.size() + 1) * word), {}},
                                {strings, {}, {}}}};
  parts.values = buffer::allocate(bytes - (((2 * records.size()) + strings) * word));
  parts.string_offsets = buffer::allocate((strings + 1) * word);
  std::int64_t* list_end = parts.levels.front().offsets.as<std::int64_t>().data();
  std::int64_t* string_end = parts.string_offsets.as<std::int64_t>().data();
  *list_end = *string_end = 0;
  for (const record& each : records) {
    prefetch_after(each, records);
    const std::int64_t* const words = words_of(each);
    const std::int64_t count = words[0];
    const std::int64_t start = *string_end;
    for (std::int64_t string = 0; string < count; ++string) {
      *++string_end = start + words[2 + string];
    }
    std::copy_n(detail::array_at<std::byte>(words + 2 + count), *string_end - start,
                parts.values.data() + start);
    list_end[1] = list_end[0] + count;
    ++list_end;
  }
  return parts;
}

column_parts gather_payloads(std::span<const record> records, std::size_t index, std::size_t slot,
                             const column_type& type) {
  std::size_t bytes = 0;
  bool all_plain = true;
  bool all_nested = true;
  for (const record& each : records) {
    bytes += extent_in(each, slot).size;
    all_plain &= each.block()->state(index) == field_state::plain;
    all_nested &= each.block()->state(index) == field_state::nested;
  }
  if (all_plain && bytes != 0) {
    return gather_plain(records, slot, type, bytes);
  }
  if (all_nested && type.depth() == 1 && type.shape().empty() &&
      detail::is_string(type.element())) {
    if (std::optional<column_parts> parts = gather_string_lists(records, slot, type, bytes)) {
      return std::move(*parts);
    }
  }
  detail::column_writer out(type);
  out.reserve(records.size(), bytes);
  for (const record& each : records) {
    out.append_field(each.block()->view(index));
  }
  return std::move(out).finish();
}

column gather_column(std::span<const record> records, const schema& layout, std::size_t index) {
  const auto [slot, width] = layout.data()->slots[index];
  if (width == 0) {
    return {layout[index].name(), gather_payloads(records, index, slot, layout[index].type()),
            detail::trusted{}};
  }
  detail::column_writer out(layout[index].type());
  // clang-format off
  switch (width) {
    case 1: gather_numbers<1>(records, index, slot, out); break;
    case 2: gather_numbers<2>(records, index, slot, out); break;
    case 4: gather_numbers<4>(records, index, slot, out); break;
    default: gather_numbers<8>(records, index, slot, out);
  }
  // clang-format on
  return {layout[index].name(), std::move(out).finish(), detail::trusted{}};
}

/// The same for records whose schemas differ in the order of fields, or in their defaults.
column gather_by_name(std::span<const record> records, const field& wanted) {
  detail::column_writer out(wanted.type());
  for (const record& each : records) {
    out.append_field(each.block()->view(each.schema().index_of(wanted.name())));
  }
  column gathered(wanted.name(), std::move(out).finish(), detail::trusted{});
  detail::require_no_nulls_if_required(wanted, gathered);
  return gathered;
}

}  // namespace

record_batch record_batch::from_records(std::span<const record> records) {
  return records.empty() ? record_batch() : from_records(records, records.front().schema());
}

record_batch record_batch::from_records(std::span<const record> records,
                                        const levada::schema& layout) {
  bool one_layout = true;
  for (std::size_t position = 0; position < records.size(); ++position) {
    if (records[position].schema() != layout) [[unlikely]] {
      detail::require_same_columns(layout, records[position].schema(), "record", position);
      one_layout = false;
    }
  }
  std::vector<column> columns;
  columns.reserve(layout.size());
  for (std::size_t index = 0; index < layout.size(); ++index) {
    columns.push_back(one_layout ? gather_column(records, layout, index)
                                 : gather_by_name(records, layout[index]));
  }
  return {layout, std::move(columns), records.size()};
}

}  // namespace levada
