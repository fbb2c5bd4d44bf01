#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <levada/reader/reader.hpp>
#include <levada/stages/detail/converting_adaptor.hpp>
#include <levada/stages/detail/saved_value.hpp>
#include <levada/stages/detail/user_function.hpp>

namespace levada {

struct scan_options {
  /// Checkpoints hold the state, so a resume need not read the input from its start. The state must
  /// then be as that of `generate`: a number, a `std::string`, or have `save` and `load`.
  bool save_state = false;
};

namespace detail {

/// The state of one pass.
class scanner {
 public:
  virtual ~scanner() = default;

  /// Turns `count` elements of `in` into as many of `out`, or fewer once that is full.
  virtual task<void> step(run& in, run& out, std::size_t count, call_gate& gate) = 0;
  [[nodiscard]] virtual std::string save() const = 0;
  virtual void load(std::string_view saved) = 0;
};

using scanner_starter = std::function<std::unique_ptr<scanner>()>;

shared_recipe scan_recipe(const shared_recipe& input, const run_type& output, scanner_starter start,
                          scan_options options, bool can_save);

template <class State, class Function, class T>
auto scan_step(const Function& function, State& state, T& element) {
  if constexpr (std::invocable<const Function&, State&&, T&&>) {
    state = std::invoke(function, std::as_const(state), std::move(element));
    return state;
  } else {
    return std::invoke(function, state, std::move(element));
  }
}

template <class State, class Function, class T, class Output>
class typed_scanner final : public scanner {
 public:
  typed_scanner(const State& initial, const Function& function)
      : state_(std::in_place, initial), function_(function) {}

  task<void> step(run& in, run& out, std::size_t count, call_gate& gate) override {
    step_all(in, out, count, gate);
    co_return;
  }

  void step_all(run& in, run& out, std::size_t count, call_gate& gate) {
    const call_gate::pass pass(gate);
    conversion<T, Output> books(in, out, count);
    for (std::size_t i = 0; i < count; ++i) {
      pass.check();
      books.make([&] { return detail::scan_step(function_, *state_, books.use()); });
      if (books.is_full()) {
        break;
      }
    }
  }

  [[nodiscard]] std::string save() const override {
    if constexpr (saveable<State>) {
      return detail::save_value(*state_);
    } else {
      return {};
    }
  }

  void load([[maybe_unused]] std::string_view saved) override {
    if constexpr (saveable<State>) {
      state_.emplace(detail::load_value<State>(saved));
    }
  }

 private:
  std::optional<State> state_;
  const Function& function_;
};

template <class State>
struct scan_of {
  template <class Function, class T>
  using output = std::remove_cvref_t<std::invoke_result_t<const Function&, State&, T&&>>;
};

/// Whether `Function` can be a step of `scan`. Otherwise it fails to compile, and says why.
template <class State, class Function, class T>
constexpr bool check_scan_function() {
  constexpr bool takes_both = std::invocable<const Function&, State&, T&&>;
  static_assert(takes_both,
                "scan's function must take the state and the reader's element, and not be mutable");
  if constexpr (takes_both) {
    constexpr bool gives = !std::is_void_v<std::invoke_result_t<const Function&, State&, T&&>>;
    static_assert(gives, "scan's function must return the output for the element");
    return gives;
  }
  return false;
}

}  // namespace detail

/// A map with state, which starts each pass as a copy of `initial`. The function is one of:
/// - `(State&, element)`: it changes the state, and returns the output;
/// - `(State, element)` or `(const State&, element)`: it returns the next state, which is the
/// output.
///
/// The function is not awaited; `transform` can both wait and keep state.
/// Without `.save_state`, a resume replays the input from its start.
template <class State, class Function>
auto scan(State initial, Function function, scan_options options = {}) {
  return detail::converting_adaptor<Function, detail::scan_of<State>::template output>(
      [initial = detail::share_function(std::move(initial)),
       function = detail::share_function(std::move(function)),
       options]<class T>(const reader<T>& source) {
        if constexpr (detail::check_scan_function<State, Function, T>()) {
          using output =
              decltype(detail::scan_step(*function, std::declval<State&>(), std::declval<T&>()));
          const auto start = [initial, function] {
            return std::make_unique<detail::typed_scanner<State, Function, T, output>>(*initial,
                                                                                       *function);
          };
          return detail::reader_of<output>(detail::scan_recipe(detail::recipe_of(source),
                                                               detail::run_type_of<output>, start,
                                                               options, detail::saveable<State>));
        } else {
          return source;
        }
      });
}

}  // namespace levada
