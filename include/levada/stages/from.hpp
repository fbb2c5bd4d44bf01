#pragma once

#include <concepts>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

#include <levada/stages/indexed.hpp>

namespace levada {

/// The given elements, which the reader owns and each pass copies. Indexed.
template <class T>
reader<T> from(std::vector<T> elements) {
  static_assert(std::copy_constructible<T>,
                "from copies its elements for each pass; make move-only ones with levada::indexed, "
                "or send them through levada::from_channel");
  const std::size_t size = elements.size();
  auto copy = [elements = std::move(elements)](std::int64_t index) -> T {
    return elements[static_cast<std::size_t>(index)];
  };
  return detail::attach_map("from", detail::hidden_indices(size),
                            detail::share_function(std::move(copy)), {});
}

template <class T>
reader<T> from(std::initializer_list<T> elements) {
  return levada::from(std::vector<T>(elements));
}

/// The same from any other container, which is copied.
template <class Range>
  requires requires(const Range& range) { std::begin(range) != std::end(range); }
auto from(const Range& elements) {
  using element = std::iter_value_t<decltype(std::begin(elements))>;
  return levada::from(std::vector<element>(std::begin(elements), std::end(elements)));
}

}  // namespace levada
