#pragma once

#include <utility>

#include <levada/stages/interleave.hpp>
#include <levada/stages/unbatch.hpp>

namespace levada {

/// Replaces each element by those of `function(element)`: a reader, a container, a `record_batch`,
/// or a `task` of one of these.
template <class Function>
auto flat_map(Function function) {
  return detail::adaptor(
      [function = detail::share_function(std::move(function))]<class T>(const reader<T>& source) {
        const auto groups = detail::attach_hidden_map(source, function);
        using group = typename decltype(groups)::value_type;
        if constexpr (detail::is_reader<group>) {
          using output = typename group::value_type;
          return detail::reader_of<output>(detail::flatten_recipe(
              detail::plan_of(groups), detail::run_type_of<output>, &detail::unwrap_reader<group>));
        } else {
          static_assert(detail::splittable<group>,
                        "flat_map's function must return a reader, a container or a record_batch");
          return detail::attach_split<group>("flat_map", detail::plan_of(groups));
        }
      });
}

}  // namespace levada
