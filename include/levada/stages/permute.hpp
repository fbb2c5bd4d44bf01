#pragma once

#include <cstdint>

#include <levada/base/natural.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

struct permute_options {
  natural seed = 0;
  /// False gives the same order in every epoch and pass, also in the stages before this one.
  bool reshuffle = true;
};

namespace detail {

shared_recipe permute_recipe(const shared_recipe& input, permute_options options);

}  // namespace detail

/// Every element of an indexed reader once, in an order that depends on the seed and the epoch
/// alone. It holds no elements, and resumes in constant time.
inline auto permute(permute_options options = {}) {
  return detail::same_type_adaptor(
      [=](const detail::shared_recipe& input) { return detail::permute_recipe(input, options); });
}

}  // namespace levada
