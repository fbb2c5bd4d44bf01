#pragma once

#include <cstdint>

#include <levada/base/natural.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

namespace detail {

shared_recipe take_recipe(const shared_recipe& input, std::uint64_t count);

}  // namespace detail

/// The first `count` elements. It asks its input for no more.
/// After a shuffle they are others in each epoch; to hold data out, use `split_by`.
inline auto take(natural count) {
  return detail::same_type_adaptor(
      [=](const detail::shared_recipe& input) { return detail::take_recipe(input, count); });
}

}  // namespace levada
