#include "parquet/writing/field_paths.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "parquet/writing/shredding.hpp"

namespace levada::detail::parquet {
namespace {

constexpr std::ptrdiff_t most_path_parts = 32;

/// A name such as "No." is no path. Nor is "a.b" beside a column "a".
bool is_path(const std::string& name, const schema& layout) {
  for (std::size_t dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
    if (dot == 0 || dot + 1 == name.size() || name[dot + 1] == '.' ||
        layout.find(name.substr(0, dot))) {
      return false;
    }
  }
  return std::ranges::count(name, '.') < most_path_parts;
}

bool have_same_lists(const column& left, const column& right, std::size_t level) {
  const std::span<const bool> one = left.nulls(level);
  const std::span<const bool> other = right.nulls(level);
  const bool same_nulls = one.empty() || other.empty()
                              ? std::ranges::count(one.empty() ? other : one, true) == 0
                              : std::ranges::equal(one, other);
  return same_nulls && std::ranges::equal(left.offsets(level), right.offsets(level));
}

}  // namespace

field_paths::field_paths(const schema& layout, list_choices choices)
    : choices_(std::move(choices)), root_{"schema"} {
  for (std::size_t index = 0; index < layout.size(); ++index) {
    std::string_view rest = layout[index].name();
    member* parent = &root_;
    const bool splits = is_path(layout[index].name(), layout);
    for (std::size_t dot = rest.find('.'); splits && dot != rest.npos; dot = rest.find('.')) {
      const auto known = std::ranges::find(parent->members, rest.substr(0, dot), &member::name);
      parent = known != parent->members.end()
                   ? &*known
                   : &parent->members.emplace_back(member{std::string(rest.substr(0, dot))});
      rest.remove_prefix(dot + 1);
    }
    parent->members.push_back({.name = std::string(rest), .column = index});
  }
  for (member& each : root_.members) {
    list_leaves(each, "", layout);
  }
  for (const std::string& name : choices_.separate) {
    const auto is_inside = [&](const leaf& each) { return each.name.starts_with(name + '.'); };
    if (!leaves_.empty() && std::ranges::none_of(leaves_, is_inside)) {
      throw usage_error(fmt::format(
          "the option separate_lists must name structs, but no column's name starts with {}",
          in_quotes(name + '.')));
    }
  }
}

void field_paths::list_leaves(member& each, const std::string& prefix, const schema& layout) {
  each.path = prefix + each.name;
  each.first_leaf = leaves_.size();
  each.common_lists = SIZE_MAX;
  for (member& inner : each.members) {
    list_leaves(inner, each.path + '.', layout);
    each.common_lists = std::min(each.common_lists, inner.common_lists);
  }
  if (each.members.empty()) {
    const field& column = layout[each.column];
    leaves_.emplace_back(leaf_for(column.name(), column.type())).number = each.column;
    each.common_lists = column.type().depth();
  }
  each.end_leaf = leaves_.size();
  if (!each.members.empty() && std::ranges::count(choices_.separate, each.path) != 0) {
    each.common_lists -= each.common_lists != 0 ? 1 : 0;
  }
}

void field_paths::look_at(const record_batch& rows) {
  for (member& each : root_.members) {
    compare_lists(each, rows);
  }
}

void field_paths::compare_lists(member& each, const record_batch& rows) {
  const column& first = rows.columns()[leaves_[each.first_leaf].number];
  for (std::size_t at = each.first_leaf + 1; at < each.end_leaf; ++at) {
    for (std::size_t level = 0; level < each.common_lists; ++level) {
      if (!have_same_lists(first, rows.columns()[leaves_[at].number], level)) {
        if (choices_.is_fixed) {
          throw data_error(
              fmt::format("the columns of {} must have the same lists to be a list of structs in "
                          "every file, but a row's differ; name it in the option separate_lists",
                          in_quotes(each.path)));
        }
        each.common_lists = level;
      }
    }
  }
  for (member& inner : each.members) {
    compare_lists(inner, rows);
  }
}

std::vector<schema_node> field_paths::nodes() const {
  std::vector<schema_node> all(1);
  all.front().name = root_.name;
  all.front().children = root_.members.size();
  for (const member& each : root_.members) {
    add_nodes(each, 0, all);
  }
  return all;
}

void field_paths::add_nodes(const member& each, std::size_t outer_lists,
                            std::vector<schema_node>& out) const {
  const leaf& first = leaves_[each.first_leaf];
  const std::size_t lists = each.members.empty() ? first.highest_repetition() : each.common_lists;
  std::string_view name = each.name;
  for (std::size_t level = outer_lists; level < lists; ++level) {
    out.push_back(
        {std::exchange(name, "element"), {}, 0, repetition::optional, 1, {meaning::list}});
    out.push_back({"list", {}, 0, repetition::repeated, 1, {}});
  }
  if (each.members.empty()) {
    out.push_back({name, first.type, first.width, repetition::optional, 0, first.logical});
    return;
  }
  out.push_back({name, {}, 0, repetition::required, each.members.size(), {}});
  for (const member& inner : each.members) {
    add_nodes(inner, lists, out);
  }
}

}  // namespace levada::detail::parquet
