#pragma once

#include <cstdint>

#include <levada/base/natural.hpp>
#include <levada/reader/reader.hpp>

namespace levada {

namespace detail {

shared_recipe prefetch_recipe(const shared_recipe& input, std::uint64_t count);

}  // namespace detail

/// Runs its input on another task, up to `count` elements ahead of the consumer and within the
/// memory limit. `prefetch(2)` is the double buffer. It changes neither output nor checkpoints.
inline auto prefetch(natural count) {
  return detail::same_type_adaptor(
      [=](const detail::shared_recipe& input) { return detail::prefetch_recipe(input, count); });
}

}  // namespace levada
