#include "python/values/item.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "data/support.hpp"
#include "python/values/arrays.hpp"

namespace levada::python {
namespace {

column_type with_first_axis_as_lists(const column_type& type) {
  return type.with_depth(type.depth() + 1)
      .with_shape({type.shape().begin() + 1, type.shape().end()});
}

/// The type that holds the values of both, if there is one.
std::optional<column_type> common_type(column_type left, column_type right) {
  if (left.shape() != right.shape()) {
    const std::size_t depth = std::min(left.depth(), right.depth());
    for (column_type* const each : {&left, &right}) {
      if (each->depth() == depth && !each->shape().empty()) {
        *each = with_first_axis_as_lists(*each);
      }
    }
  }
  if (left == right) {
    return left;
  }
  const std::optional<dtype> number = common_number(left.element(), right.element());
  if (!number || left.depth() != right.depth() || left.shape() != right.shape()) {
    return std::nullopt;
  }
  return column_type(*number, left.depth(), left.shape());
}

/// Copies an entry that has no values, whatever the depth of its lists.
void append_empty(const column& source, std::size_t level, std::size_t index,
                  detail::column_writer& out) {
  const column_level& at = source.parts().levels[level];
  if (detail::is_null_at(at, index)) {
    out.append_null(level);
    return;
  }
  const detail::entry_range range = detail::inside(at.offsets, index);
  for (std::size_t inner = range.first; inner < range.last; ++inner) {
    append_empty(source, level + 1, inner, out);
  }
  out.close_list(level);
}

void append_as(const column& source, detail::column_writer& out) {
  if (has_no_values(source)) {
    append_empty(source, 0, 0, out);
    return;
  }
  const column_type& type = out.type();
  column_parts parts =
      (source.depth() == type.depth() ? source : first_axis_as_lists(source)).parts();
  if (const dtype from = parts.type.element(); from != type.element()) {
    const std::size_t count = parts.values.size() / detail::width_of(from);
    const buffer wide = buffer::allocate(count * detail::width_of(type.element()));
    convert_numbers(parts.values.data(), from, wide.data(), type.element(), count, source.name());
    parts.values = wide;
    parts.type = type;
  }
  out.append_entries(parts, 0, 0, 1);
}

/// Python's values carry no column types: None fits any, 1 stands beside 2.5, and arrays differ in
/// length. So the records get the type that holds them all. Without one they stay as they are.
void unify_column(std::span<record> records, const std::string& name,
                  std::optional<column_type> common) {
  std::vector<column> entries;
  std::optional<column_type> deepest_empty;
  for (const record& each : records) {
    if (!each.has(name)) {
      return;
    }
    const column& entry = entries.emplace_back(each.to_column(name));
    if (!has_no_values(entry)) {
      common = common ? common_type(*common, entry.type()) : entry.type();
      if (!common) {
        return;
      }
    } else if (!entry.is_null(0) && (!deepest_empty || entry.depth() > deepest_empty->depth())) {
      deepest_empty = entry.type();
    }
  }
  common = common ? common : deepest_empty.value_or(entries.front().type());
  if (deepest_empty && deepest_empty->depth() > common->depth() && !common->shape().empty()) {
    common = with_first_axis_as_lists(*common);
  }
  const auto fits = [&](const column& entry) {
    return has_no_values(entry) ? entry.is_null(0) || entry.depth() <= common->depth()
                                : entry.depth() + 1 >= common->depth();
  };
  if (!std::ranges::all_of(entries, fits)) {
    return;
  }
  for (std::size_t index = 0; index < records.size(); ++index) {
    if (entries[index].type() != *common) {
      detail::column_writer out(*common);
      append_as(entries[index], out);
      records[index].set(column(name, std::move(out).finish(), detail::trusted{}));
    }
  }
}

}  // namespace

std::size_t item::byte_size() const {
  if (const auto* const row = get_if<record>()) {
    return sizeof(item) + row->byte_size();
  }
  if (const auto* const string = get_if<item_string>()) {
    return sizeof(item) + string->bytes.capacity();
  }
  if (const auto* const group = get_if<item_group>()) {
    return sizeof(item) + levada::byte_size(group->parts);
  }
  return sizeof(item) + std::visit([](const auto& each) { return levada::byte_size(each); }, value);
}

const char* item::what() const noexcept {
  constexpr std::array words{"",         "an integer", "a string",
                             "a record", "a batch",    "a list or a tuple"};
  if (const auto* const object = get_if<held>()) {
    return object->get().is_none() ? "None" : "another Python object";
  }
  return words[value.index()];
}

record_batch unified_batch(std::span<record> records, const schema& earlier) {
  const schema first = records.front().schema();
  for (const field& each : first) {
    const auto differs = [&](const record& row) {
      return row.schema() != first && row.has(each.name()) &&
             row.schema()[each.name()].type() != each.type();
    };
    const std::optional<column_type> before =
        earlier.find(each.name()) ? std::optional(earlier[each.name()].type()) : std::nullopt;
    if ((before && *before != each.type()) || std::ranges::any_of(records, differs)) {
      unify_column(records, each.name(), before);
    }
  }
  try {
    return earlier.empty() ? record_batch::from_records(records)
                           : record_batch::from_records(records, earlier);
  } catch (const data_error& failure) {
    throw data_error(
        std::string(failure.what()) +
        "; to give a column its type, or to let records lack it, name it in schema= of "
        "the stage that makes the records");
  }
}

item batch_of_items(std::span<item> parts) {
  if (!std::ranges::all_of(parts, [](const item& each) { return each.get_if<record>(); })) {
    return {item_group{{std::move_iterator(parts.begin()), std::move_iterator(parts.end())}}};
  }
  std::vector<record> records;
  records.reserve(parts.size());
  for (item& each : parts) {
    records.push_back(std::move(*each.get_if<record>()));
  }
  return {records.empty() ? record_batch() : unified_batch(records)};
}

column first_axis_as_lists(const column& source) {
  column_parts parts = source.parts();
  const auto length = static_cast<std::int64_t>(parts.type.shape().front());
  column_level& rows = parts.levels.back();
  const std::size_t count = rows.count;
  if (std::ranges::count(rows.nulls.as<const bool>(), true) != 0) {
    // A null row has zeros, but a null list must be empty.
    detail::column_writer out(with_first_axis_as_lists(parts.type.with_depth(0)));
    for (std::size_t row = 0; row < count; ++row) {
      if (detail::is_null_at(rows, row)) {
        out.append_null(0);
      } else {
        out.append_elements(parts, row * parts.type.row_size(), parts.type.row_size());
        out.close_list(0);
      }
    }
    column_parts lists = std::move(out).finish();
    lists.levels.insert(lists.levels.begin(), parts.levels.begin(), parts.levels.end() - 1);
    lists.type = with_first_axis_as_lists(parts.type);
    return {source.name(), std::move(lists), detail::trusted{}};
  }
  rows.offsets = buffer::allocate((count + 1) * sizeof(std::int64_t));
  for (std::int64_t next = 0; std::int64_t& offset : rows.offsets.as<std::int64_t>()) {
    offset = std::exchange(next, next + length);
  }
  parts.levels.push_back({count * static_cast<std::size_t>(length)});
  parts.type = with_first_axis_as_lists(parts.type);
  return {source.name(), std::move(parts), detail::trusted{}};
}

bool has_no_values(const column& subject) noexcept {
  const column_level& rows = subject.parts().levels.back();
  return static_cast<std::size_t>(std::ranges::count(rows.nulls.as<const bool>(), true)) ==
         rows.count;
}

}  // namespace levada::python
