// `for_each` and `tee`.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <levada/formats/for_each.hpp>
#include <levada/stages/tee.hpp>

#include "python/operation.hpp"
#include "python/stages/support.hpp"

namespace levada::python {
namespace {

operation start_for_each(const chain& source, nb::handle function, nb::handle session,
                         const std::string& checkpoint, double save_interval, bool drain_on_signals,
                         std::optional<std::uint64_t> memory_limit) {
  const auto call_on_first = [consumer = user_function(function), its = held(session),
                              kind = source.kind](detail::run& ready) {
    return call_once(consumer, its, [element = take_item(ready, kind)](call_context& context) {
      return call(context.function, context.to_python(element));
    });
  };
  return operation(
      detail::for_each_acknowledged(source.recipe, call_on_first,
                                    {.checkpoint = checkpoint,
                                     .save_interval = from_seconds(save_interval),
                                     .drain_on_signals = drain_on_signals,
                                     .memory_limit = memory_limit.value_or(automatic)}));
}

task<void> run_branches(detail::shared_recipe recipe, std::vector<detail::tee_consumer> consumers) {
  const detail::stream_core::handle source = detail::stream_core::open(std::move(recipe), {});
  task<void> running = detail::run_tee(*source, &copy_apart, std::move(consumers));
  co_await std::move(running);
}

operation start_tee(const chain& source, const std::vector<nb::handle>& functions) {
  std::vector<detail::tee_consumer> consumers;
  for (const nb::handle each : functions) {
    consumers.emplace_back([consumer = user_function(each),
                            kind = source.kind](detail::shared_recipe branch) {
      return call_once(consumer, {}, [branch = std::move(branch), kind](call_context& context) {
        return call(context.function, nb::cast(chain(branch, element_kind::items).as(kind, "tee")));
      });
    });
  }
  return operation(run_branches(detail::recipe_of(source.items()), std::move(consumers)));
}

}  // namespace

void bind_sinks(nb::module_& module) {
  module.def("for_each", &start_for_each);
  module.def("tee", &start_tee);
}

}  // namespace levada::python
