#pragma once

#include <initializer_list>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/stages/concat.hpp>

namespace levada {

/// When `mix` ends.
enum class mix_until : unsigned char {
  last_exhausted,   ///< An exhausted input's weight goes to the others, in proportion.
  first_exhausted,  ///< The proportions hold to the end.
};

struct mix_options {
  natural seed = 0;
  mix_until until = mix_until::last_exhausted;
};

namespace detail {

shared_recipe mix_recipe(std::vector<shared_recipe> inputs, const run_type& type,
                         std::vector<double> weights, mix_options options);

}  // namespace detail

/// Draws each element from one of `sources` at random, in proportion to `weights`, which has one
/// for each. A source of weight 0 is never read.
template <class T>
reader<T> mix(const std::vector<reader<T>>& sources, std::vector<double> weights,
              mix_options options = {}) {
  return detail::reader_of<T>(detail::mix_recipe(detail::plans_of(sources), detail::run_type_of<T>,
                                                 std::move(weights), options));
}

template <class T>
reader<T> mix(std::initializer_list<reader<T>> sources, std::vector<double> weights,
              mix_options options = {}) {
  return levada::mix(std::vector<reader<T>>(sources), std::move(weights), options);
}

}  // namespace levada
