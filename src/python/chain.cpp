#include "python/chain.hpp"

#include <algorithm>

#include <nanobind/stl/optional.h>

#include <fmt/format.h>

#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/stage.hpp>

namespace levada::python {
namespace {

[[noreturn]] void refuse_kind(const std::string& user, element_kind wanted, const char* found) {
  throw usage_error(
      wanted == element_kind::records
          ? fmt::format("{} needs records, which are dicts with str keys, but got {}", user, found)
          : fmt::format("{} needs batches of records, but got {}; put it after batch", user,
                        found));
}

template <class T>
reader<T> narrowed(const chain& source, element_kind wanted, const std::string& user) {
  if (source.kind == wanted) {
    return detail::reader_of<T>(source.recipe);
  }
  if (source.kind != element_kind::items) {
    refuse_kind(user, wanted, source.kind == element_kind::records ? "records" : "batches");
  }
  return converted(source.items(), [wanted, user](item&& element) {
    T* const found = element.get_if<T>();
    if (found == nullptr) {
      refuse_kind(user, wanted, element.what());
    }
    return std::move(*found);
  });
}

bool has_indexed_sources(const detail::stage_recipe& recipe) {
  return recipe.inputs.empty() ? recipe.indexed
                               : std::ranges::all_of(recipe.inputs, [](const auto& each) {
                                   return has_indexed_sources(*each);
                                 });
}

/// The ranks of the `shard_lanes` at the end of a chain, if their checkpoints can be merged.
std::optional<std::uint64_t> world_of_lanes(const chain& source) {
  using enum detail::identity_role;
  const detail::stage_recipe* each = source.recipe.get();
  while (each->role != fixed && each->role != shard && !each->inputs.empty()) {
    each = &each->input();
  }
  return each->role == lanes ? std::optional(each->numbers.stride) : std::nullopt;
}

/// The same chain, whose functions know of `session`.
chain in_session(const chain& source, nb::handle session) {
  auto made = std::make_shared<detail::stage_recipe>(*source.recipe);
  made->open = [recipe = source.recipe,
                caller = std::make_shared<const held>(session)](const detail::opening& how) {
    how.context->gate.caller = caller;
    return recipe->open(how);
  };
  return source.with(made);
}

}  // namespace

reader<item> chain::items() const {
  const auto widen = [](auto&& element) { return item{std::forward<decltype(element)>(element)}; };
  switch (kind) {
    case element_kind::records:
      return converted(detail::reader_of<record>(recipe), widen);
    case element_kind::batches:
      return converted(detail::reader_of<record_batch>(recipe), widen);
    default:
      return detail::reader_of<item>(recipe);
  }
}

reader<record> chain::records(const std::string& user) const {
  return narrowed<record>(*this, element_kind::records, user);
}

reader<record_batch> chain::batches(const std::string& user) const {
  return narrowed<record_batch>(*this, element_kind::batches, user);
}

chain chain::as(element_kind wanted, const std::string& user) const {
  switch (wanted) {
    case element_kind::records:
      return records(user);
    case element_kind::batches:
      return batches(user);
    default:
      return items();
  }
}

item take_item(detail::run& ready, element_kind kind) {
  switch (kind) {
    case element_kind::records:
      return {ready.take<record>()};
    case element_kind::batches:
      return {ready.take<record_batch>()};
    default:
      return ready.take<item>();
  }
}

reader<item> items_of(const reader<std::int64_t>& numbers) {
  return converted(numbers, [](std::int64_t number) { return item{number}; });
}

std::vector<chain> of_one_kind(std::vector<chain> sources) {
  if (std::ranges::adjacent_find(sources, std::not_equal_to(), &chain::kind) != sources.end()) {
    std::ranges::transform(sources, sources.begin(), &chain::items);
  }
  return sources;
}

void bind_chain(nb::module_& module) {
  nb::class_<chain>(module, "Chain")
      .def("in_session", &in_session)
      .def_prop_ro("size", [](const chain& self) { return detail::size_of(*self.recipe); })
      .def_prop_ro("has_indexed_sources",
                   [](const chain& self) { return has_indexed_sources(*self.recipe); })
      .def_prop_ro("world_of_lanes", &world_of_lanes)
      .def_prop_ro("gives_records",
                   [](const chain& self) { return self.kind == element_kind::records; });
}

}  // namespace levada::python
