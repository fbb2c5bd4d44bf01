// Records to a batch, one column at a time.

#include <algorithm>
#include <cstring>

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

void gather_payloads(std::span<const record> records, std::size_t index, std::size_t slot,
                     detail::column_writer& out) {
  const auto extent_of = [slot](const record& each) {
    return detail::load<detail::payload_extent>(each.block()->bytes() + slot);
  };
  std::size_t bytes = 0;
  for (const record& each : records) {
    bytes += extent_of(each).size;
  }
  out.reserve(records.size(), bytes);
  const bool strings = detail::is_string(out.type().element());
  for (const record& each : records) {
    const auto [offset, size] = extent_of(each);
    const record_block& block = *each.block();
    if (strings && block.state(index) == field_state::plain) {
      out.append_string({detail::array_at<char>(block.bytes() + offset), size});
    } else {
      out.append_field({block.state(index), block.bytes() + offset, size});
    }
  }
}

column gather_column(std::span<const record> records, const schema& layout, std::size_t index) {
  detail::column_writer out(layout[index].type());
  const auto [slot, width] = layout.data()->slots[index];
  // clang-format off
  switch (width) {
    case 1: gather_numbers<1>(records, index, slot, out); break;
    case 2: gather_numbers<2>(records, index, slot, out); break;
    case 4: gather_numbers<4>(records, index, slot, out); break;
    case 8: gather_numbers<8>(records, index, slot, out); break;
    default: gather_payloads(records, index, slot, out);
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
