// The stages whose function goes on from where its last call ended.

#include <nanobind/stl/optional.h>

#include <levada/stages/loop.hpp>
#include <levada/stages/scan.hpp>

#include "python/stages/support.hpp"
#include "python/values/entries.hpp"

namespace levada::python {
namespace {

struct scan_state {
  held value;  // Null until the first call, which loads `saved` or copies the initial state.
  std::optional<std::string> saved;
};

class scan_calls final : public element_calls {
 public:
  scan_calls(user_function function, result_types types, std::shared_ptr<scan_state> state,
             bool saves)
      : element_calls(std::move(function), std::move(types)),
        state_(std::move(state)),
        saves_(saves) {}

 private:
  nb::object call_on(call_context& context, nb::handle element,
                     const std::uint64_t* /*key*/) override {
    if (!state_->value) {
      const std::optional<std::string>& saved = state_->saved;
      const nb::object bytes =
          saved ? nb::object(nb::bytes(saved->data(), saved->size())) : nb::none();
      state_->value = held(call(context.box.attr("state").attr("start"), bytes));
    }
    return call(context.function, state_->value.get(), element);
  }

  bool finish(call_context& context, nb::handle result, item& given, detail::run& out) override {
    if (!PyTuple_Check(result.ptr()) || PyTuple_GET_SIZE(result.ptr()) != 2) {
      throw usage_error("scan's function must return the next state and the output, but returned " +
                        string_of(support("brief")(result)));
    }
    state_->value = held(PyTuple_GET_ITEM(result.ptr(), 0));
    return keep_result(context, PyTuple_GET_ITEM(result.ptr(), 1), given, out);
  }

  void conclude(call_context& context) override {
    if (saves_ && state_->value) {
      state_->saved = string_of(call(context.box.attr("state").attr("save"), state_->value.get()));
    }
  }

  std::shared_ptr<scan_state> state_;
  bool saves_;
};

class python_scanner final : public detail::scanner {
 public:
  python_scanner(user_function function, result_types types, bool saves)
      : function_(std::move(function)), types_(std::move(types)), saves_(saves) {}

  task<void> step(detail::run& in, detail::run& out, std::size_t count,
                  detail::call_gate& gate) override {
    if (count != 0) {
      task<void> calls =
          element_calls::run(std::make_shared<scan_calls>(function_, types_, state_, saves_), in,
                             out, count, nullptr, session_of(gate));
      co_await std::move(calls);
    }
  }

  [[nodiscard]] std::string save() const override { return state_->saved.value(); }
  void load(std::string_view saved) override {
    *state_ = {.value = {}, .saved = std::string(saved)};
  }

 private:
  user_function function_;
  result_types types_;
  bool saves_;
  std::shared_ptr<scan_state> state_ = std::make_shared<scan_state>();
};

chain attach_scan(const chain& source, nb::handle function, bool save_state) {
  const auto start = [step = user_function(function), types = result_types_of(function),
                      save_state] {
    return std::make_unique<python_scanner>(step, types, save_state);
  };
  detail::stage_recipe made = *detail::scan_recipe(
      detail::recipe_of(source.items()), detail::run_type_of<item>, start, {save_state}, true);
  made.needs_long_runs = true;
  return {detail::share(std::move(made)), element_kind::items};
}

/// The function gets a list of the elements, and gives each one's successor and verdict.
task<void> step_loop(user_function step, std::span<judged> circulating, held session) {
  const auto elements = std::make_shared<std::vector<judged>>(
      std::move_iterator(circulating.begin()), std::move_iterator(circulating.end()));
  task<void> stepping = call_once(
      std::move(step), std::move(session),
      [elements](call_context& context) {
        nb::list given;
        for (const judged& each : *elements) {
          given.append(context.to_python(each.element));
        }
        return call(context.function, given);
      },
      [elements](call_context& context, nb::handle result) {
        for (std::size_t index = 0; judged & each : *elements) {
          const nb::object pair = result[index++];
          each = {.element = context.from_python(nb::object(pair[0]), &each.element),
                  .number = is_true(nb::object(pair[1])) ? 1U : 0U};
        }
      });
  co_await std::move(stepping);
  std::ranges::move(*elements, circulating.begin());
}

chain attach_loop(const chain& source, nb::handle step, nb::handle until, std::uint64_t in_flight,
                  std::optional<std::uint64_t> window) {
  detail::loop_functions functions;
  functions.step = [function = user_function(step)](detail::run& circulating,
                                                    detail::call_gate& gate) {
    return step_loop(function, circulating.view<judged>(), session_of(gate));
  };
  functions.until = [](const void* element) {
    return static_cast<const judged*>(element)->number != 0;
  };
  return without_answers(detail::reader_of<judged>(detail::loop_recipe(
                             detail::recipe_of(judged_by(source, until, false)),
                             std::move(functions), {in_flight, window.value_or(automatic)})),
                         source.items());
}

}  // namespace

void bind_stateful_stages(nb::module_& module) {
  module.def("scan", &attach_scan);
  module.def("loop", &attach_loop);
}

}  // namespace levada::python
