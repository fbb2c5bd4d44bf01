#pragma once

#include <cstdint>

#include <levada/base/natural.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

struct shuffle_options {
  natural seed = 0;
  /// False gives the same order in every epoch and pass, also in the stages before this one.
  bool reshuffle = true;
};

namespace detail {

shared_recipe shuffle_recipe(const shared_recipe& input, std::uint64_t size,
                             shuffle_options options);

}  // namespace detail

/// Draws each element at random from a sliding buffer of `size`. The order depends on the seed and
/// the epoch alone. A resume reads back over about `size * ln(size)` elements, and makes only those
/// that the buffer held.
inline auto shuffle(natural size, shuffle_options options = {}) {
  return detail::same_type_adaptor([=](const detail::shared_recipe& input) {
    return detail::shuffle_recipe(input, size, options);
  });
}

}  // namespace levada
