#pragma once

#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/stages/detail/sequence_stage.hpp>

namespace levada {

struct split_by_options {
  /// The points that are kept: from `from` up to but without `to`.
  double from = 0;
  double to = 1;
  /// Another seed gives another split. The epoch does not.
  natural seed = 0;
};

namespace detail {

shared_recipe split_by_recipe(const shared_recipe& input, std::vector<std::string> columns,
                              split_by_options options);

}  // namespace detail

/// Gives each record a point from 0 up to 1, by a keyed hash of its values in `columns`, and keeps
/// those within a range. So ranges that do not overlap share no value, whatever the order, the
/// epoch, the rank or the other records. A number counts as its text, so its type does not matter.
inline auto split_by(detail::column_names columns, split_by_options options) {
  return detail::adaptor([names = std::move(columns.names),
                          options]<class T>(const reader<T>& source) {
    static_assert(std::same_as<T, record>,
                  "split_by needs a reader of records; put it before batch");
    return detail::reader_of<T>(detail::split_by_recipe(detail::recipe_of(source), names, options));
  });
}

}  // namespace levada
