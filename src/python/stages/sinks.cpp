// `for_each` and `tee`.

#include <csignal>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <levada/formats/for_each.hpp>
#include <levada/stages/tee.hpp>

#include "python/operation.hpp"
#include "python/stages/support.hpp"

namespace levada::python {
namespace {

/// Levada leaves a signal that it has caught with its default effect, but Python had a handler.
/// While it has owners, it keeps those handlers, and then puts them back.
class python_handlers {
 public:
  static std::shared_ptr<python_handlers> keep() {
    static std::weak_ptr<python_handlers> current;  // Guarded by the GIL.
    std::shared_ptr<python_handlers> kept = current.lock();
    if (!kept) {
      current = kept = std::make_shared<python_handlers>();
    }
    return kept;
  }

  python_handlers() noexcept {
    ::sigaction(SIGINT, nullptr, &interrupt_);
    ::sigaction(SIGTERM, nullptr, &terminate_);
  }
  python_handlers(const python_handlers&) = delete;
  python_handlers& operator=(const python_handlers&) = delete;
  ~python_handlers() {
    ::sigaction(SIGINT, &interrupt_, nullptr);
    ::sigaction(SIGTERM, &terminate_, nullptr);
  }

 private:
  struct sigaction interrupt_{};
  struct sigaction terminate_{};
};

task<void> while_keeping(std::shared_ptr<python_handlers> handlers, task<void> work) {
  const std::shared_ptr<python_handlers> kept = std::move(handlers);
  co_await std::move(work);
}

operation start_for_each(const chain& source, nb::handle function, nb::handle session,
                         const std::string& checkpoint, double save_interval, bool drain_on_signals,
                         std::optional<std::uint64_t> memory_limit) {
  const auto call_on_first = [consumer = user_function(function), its = held(session),
                              kind = source.kind](detail::run& ready) {
    return call_once(consumer, its, [element = take_item(ready, kind)](call_context& context) {
      return call(context.function, context.to_python(element));
    });
  };
  task<void> work =
      detail::for_each_acknowledged(source.recipe, call_on_first,
                                    {.checkpoint = checkpoint,
                                     .save_interval = from_seconds(save_interval),
                                     .drain_on_signals = drain_on_signals,
                                     .memory_limit = memory_limit.value_or(automatic)});
  return operation(
      while_keeping(drain_on_signals ? python_handlers::keep() : nullptr, std::move(work)));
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
