#pragma once

#include <concepts>
#include <initializer_list>
#include <utility>
#include <vector>

#include <levada/base/natural.hpp>
#include <levada/stages/concat.hpp>
#include <levada/stages/detail/sequence_stage.hpp>

namespace levada {

/// When `mix` ends.
enum class mix_until : unsigned char {
  last_exhausted,   ///< An exhausted input's weight goes to the others, in proportion.
  first_exhausted,  ///< The proportions hold to the end.
};

struct mix_options {
  natural seed = 0;
  mix_until until = mix_until::last_exhausted;
  /// Lets a checkpoint resume with other weights. Each input continues where it was, and what
  /// later stages held at the checkpoint stays as it was drawn.
  bool weights_may_change = false;
};

namespace detail {

shared_recipe mix_recipe(std::vector<shared_recipe> inputs, const run_type& type,
                         std::vector<double> weights, mix_options options,
                         element_lengths lengths = {});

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

/// The same, with `weights` as shares of the total length rather than of the elements. `length`
/// names a column of records, or is a function of any element. An empty element counts as length 1.
/// Each source stays within about one element of its share.
template <class T, class Length>
  requires(!std::same_as<Length, mix_options>)
reader<T> mix(const std::vector<reader<T>>& sources, std::vector<double> weights, Length length,
              mix_options options = {}) {
  return detail::reader_of<T>(
      detail::mix_recipe(detail::plans_of(sources), detail::run_type_of<T>, std::move(weights),
                         options, detail::lengths_by<T>(detail::share_length(std::move(length)))));
}

template <class T, class Length>
  requires(!std::same_as<Length, mix_options>)
reader<T> mix(std::initializer_list<reader<T>> sources, std::vector<double> weights, Length length,
              mix_options options = {}) {
  return levada::mix(std::vector<reader<T>>(sources), std::move(weights), std::move(length),
                     options);
}

}  // namespace levada
