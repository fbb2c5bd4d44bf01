#pragma once

// What the bindings of several stages share.

#include <algorithm>
#include <vector>

#include "python/calls.hpp"

namespace levada::python {

/// The package has checked that it is a number and not negative.
inline duration from_seconds(double seconds) {
  return std::chrono::duration_cast<duration>(
      std::chrono::duration<double>(std::min(seconds, 1e9)));
}

inline std::vector<detail::shared_recipe> recipes_of(const std::vector<chain>& sources) {
  std::vector<detail::shared_recipe> recipes(sources.size());
  std::ranges::transform(sources, recipes.begin(), &chain::recipe);
  return recipes;
}

/// A `detail::batcher`.
inline void gather_items(detail::run& elements, std::size_t count, detail::run& out) {
  out.emplace<item>(batch_of_items(elements.view<item>().first(count)));
}

/// A `detail::copier`. Python's arrays write to a batch's memory, so a copy shares none.
inline void copy_apart(const detail::run& from, std::size_t first, std::size_t count,
                       detail::run& to) {
  for (const item& each : from.view<item>().subspan(first, count)) {
    const auto* const batch = each.get_if<record_batch>();
    to.emplace<item>(batch != nullptr && batch->device().is_host() ? item{batch->copy()} : each);
  }
}

/// An element with a function's answer about it. Stages that call a plain function, such as a
/// predicate, get this from a map before them, since they cannot wait for Python.
struct judged {
  item element;
  std::uint64_t number = 0;
  std::string key = {};

  [[nodiscard]] std::size_t byte_size() const {
    return element.byte_size() + levada::byte_size(key);
  }
};

/// A map with `rule` that neither checkpoints nor statistics show.
template <class Output>
reader<Output> hidden_calls(const chain& source, nb::handle function, result_rule rule,
                            result_types types = {}, bool (*needs_call)(const item&) = nullptr) {
  return detail::reader_of<Output>(detail::hidden_map(
      detail::recipe_of(source.items()), detail::run_type_of<Output>,
      python_work(user_function(function), std::move(rule), std::move(types), needs_call)));
}

/// With `number` as the truth of `predicate`. If `stops`, no call follows the first that is false.
reader<judged> judged_by(const chain& source, nb::handle predicate, bool stops);

/// The elements again, of the kind that `model` has.
chain without_answers(const reader<judged>& source, const chain& model);

/// What a `_support.Function` says of its results.
result_types result_types_of(nb::handle box);

/// The truth of any object.
bool is_true(nb::handle value);

}  // namespace levada::python
