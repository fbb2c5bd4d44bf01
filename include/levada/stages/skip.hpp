#pragma once

#include <cstdint>

#include <levada/base/natural.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

namespace detail {

shared_recipe skip_recipe(const shared_recipe& input, std::uint64_t count);

}  // namespace detail

/// All but the first `count` elements. Those are not made where that can be avoided, and their
/// errors are dropped. After a shuffle they are others in each epoch; see `split_by`.
inline auto skip(natural count) {
  return detail::same_type_adaptor(
      [=](const detail::shared_recipe& input) { return detail::skip_recipe(input, count); });
}

}  // namespace levada
