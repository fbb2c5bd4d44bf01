#pragma once

// A reader whose element type is known only at run time.

#include <string>
#include <vector>

#include <levada/stages/map.hpp>

#include "python/values/item.hpp"

namespace levada::python {

enum class element_kind : unsigned char { records, batches, items };

struct chain {
  detail::shared_recipe recipe;
  element_kind kind = element_kind::items;

  chain(detail::shared_recipe made, element_kind elements) noexcept
      : recipe(std::move(made)), kind(elements) {}
  chain(const reader<record>& source) : chain(detail::recipe_of(source), element_kind::records) {}
  chain(const reader<record_batch>& source)
      : chain(detail::recipe_of(source), element_kind::batches) {}
  chain(const reader<item>& source) : chain(detail::recipe_of(source), element_kind::items) {}

  /// The same kind of elements from another recipe.
  [[nodiscard]] chain with(detail::shared_recipe made) const { return {std::move(made), kind}; }

  // These add a conversion, which checkpoints do not show. It fails for an element of another kind,
  // with a message that names `user`.

  [[nodiscard]] reader<item> items() const;
  [[nodiscard]] reader<record> records(const std::string& user) const;
  [[nodiscard]] reader<record_batch> batches(const std::string& user) const;
  [[nodiscard]] chain as(element_kind wanted, const std::string& user) const;

  /// Calls `visit` with the typed reader.
  template <class Visit>
  chain visit(Visit visit) const {
    switch (kind) {
      case element_kind::records:
        return visit(detail::reader_of<record>(recipe));
      case element_kind::batches:
        return visit(detail::reader_of<record_batch>(recipe));
      default:
        return visit(detail::reader_of<item>(recipe));
    }
  }
};

/// Takes the first element of a run.
item take_item(detail::run& ready, element_kind kind);

/// `source | map(convert)`, which neither checkpoints nor statistics show.
template <class T, class Convert>
auto converted(const reader<T>& source, Convert convert) {
  using caller = detail::elementwise<T, Convert>;
  using output = typename caller::output;
  detail::stage_recipe made =
      *detail::hidden_map(detail::recipe_of(source), detail::run_type_of<output>,
                          caller::work(detail::share_function(std::move(convert))));
  made.has_calls = made.input().has_calls;
  return detail::reader_of<output>(detail::share(std::move(made)));
}

reader<item> items_of(const reader<std::int64_t>& numbers);

/// The recipes of `sources`, as items unless all have the same kind.
std::vector<chain> of_one_kind(std::vector<chain> sources);

// Each file in stages/ adds its functions to the module, with a `chain` as the first argument.
void bind_chain(nb::module_& module);
void bind_plain_stages(nb::module_& module);
void bind_function_stages(nb::module_& module);
void bind_stateful_stages(nb::module_& module);
void bind_generators(nb::module_& module);
void bind_sinks(nb::module_& module);

}  // namespace levada::python
