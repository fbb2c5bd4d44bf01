#pragma once

#include <cstdint>

#include <levada/base/natural.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

namespace detail {

shared_recipe repeat_recipe(const shared_recipe& input, natural passes);

}  // namespace detail

/// `passes` passes over its input, or no end of them. Each opens the input anew, with other random
/// numbers. It ends at the first pass that is empty.
inline auto repeat(natural passes = automatic) {
  return detail::same_type_adaptor(
      [=](const detail::shared_recipe& input) { return detail::repeat_recipe(input, passes); });
}

}  // namespace levada
