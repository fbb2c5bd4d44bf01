#pragma once

#include <utility>

#include <levada/stages/map.hpp>

namespace levada {
namespace detail {

/// The indices below `size`, as a part of the stage after them.
reader<std::int64_t> hidden_indices(std::uint64_t size);

}  // namespace detail

/// `function(0)` up to `function(size - 1)`: a source of the user's own with random access.
/// The function and the options are those of `map`, with the index as the element.
template <class Function>
auto indexed(natural size, Function function, map_options options = {}) {
  return detail::attach_map("indexed", detail::hidden_indices(size),
                            detail::share_function(std::move(function)), options);
}

}  // namespace levada
