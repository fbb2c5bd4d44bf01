#pragma once

#include <concepts>
#include <utility>

#include <levada/data/types.hpp>
#include <levada/stages/detail/sequence_stage.hpp>

namespace levada {
namespace detail {

/// For an input of records, and for one of batches.
std::pair<recipe_maker, recipe_maker> fill_null_recipes(const column_names& columns, scalar value);

}  // namespace detail

/// Does to `columns` of each record or batch what `column::fill_null` does.
inline auto fill_null(const detail::column_names& columns, scalar value = {}) {
  return detail::adaptor(
      [makers = detail::fill_null_recipes(columns, value)]<class T>(const reader<T>& source) {
        static_assert(std::same_as<T, record> || std::same_as<T, record_batch>,
                      "fill_null needs a reader of records or of record batches");
        const auto& make = std::same_as<T, record> ? makers.first : makers.second;
        return detail::reader_of<T>(make(detail::recipe_of(source)));
      });
}

}  // namespace levada
