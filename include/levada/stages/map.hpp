#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <exception>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include <levada/base/natural.hpp>
#include <levada/base/random.hpp>
#include <levada/reader/detail/read_ahead.hpp>
#include <levada/reader/reader.hpp>
#include <levada/stages/detail/converting_adaptor.hpp>
#include <levada/stages/detail/user_function.hpp>

namespace levada {

struct map_options {
  /// Calls at once. With 1 they run in the consumer's task, and only for what is asked for.
  /// `automatic` follows the load, within the runtime's threads and the memory limit.
  natural parallel = 1;
  /// The most elements under way or finished, of a parallel map. More than `parallel`, so that one
  /// slow element does not idle the rest. By default it follows the cost of an element.
  natural window = automatic;
  /// False gives results as they finish, and refuses checkpoints.
  bool ordered = true;
  /// For a function that takes a `random_generator&`.
  natural seed = 0;
  /// What statistics and checkpoints call the stage, for a stage of your own that is made of a map.
  std::string_view name = {};
  /// The function's settings that decide its results. A checkpoint with another text is refused.
  std::string_view arguments = {};
};

/// The options of a `map` that tries again. It copies elements, so it has options of its own type.
struct retry_options {
  /// As in `map_options`.
  natural parallel = 1;
  natural window = automatic;
  bool ordered = true;
  natural seed = 0;
  std::string_view name = {};
  std::string_view arguments = {};
  /// The most calls for one element. The last one's exception is the element's.
  natural attempts = 1;
  /// The wait after the first failure, which doubles after each. A random part of up to half is
  /// taken off, so that calls which failed together do not come back together.
  duration backoff = std::chrono::milliseconds(100);
  duration max_backoff = std::chrono::seconds(30);
  /// Which errors are worth another call. By default all are, but a cancellation never is.
  bool (*retry_if)(const std::exception& failure) = nullptr;
};

namespace detail {

/// What an elementwise function gets beside its element.
enum class map_key : unsigned char { none, random, index };

stage_recipe map_recipe(std::string name, const shared_recipe& input, const run_type& output,
                        element_work work, map_key key, const map_options& options);

element_work with_retries(element_work work, copier copy, const retry_options& options);

/// A sequential map that is a part of the stage after it.
shared_recipe hidden_map(const shared_recipe& input, const run_type& output, element_work work);

/// Calls `Function` on elements of type `T`, with `Extra` made from each one's key.
template <class T, class Function, class... Extra>
struct elementwise {
  using result = call_result<const Function, T, Extra...>;
  using output = typename given<result>::type;

  static element_work work(std::shared_ptr<const Function> function) {
    detail::check_result<result>();
    element_work made;
    if constexpr (task_like<result>) {
      made.awaited = [function](run& in, run& out, [[maybe_unused]] std::uint64_t key,
                                call_gate& gate) {
        return await_one(*function, in.take<T>(), out, gate, Extra(key)...);
      };
    } else {
      made.plain = [function](run& in, run& out, std::size_t count, const std::uint64_t* keys,
                              call_gate& gate) { apply(*function, in, out, count, keys, gate); };
    }
    return made;
  }

  static void apply(const Function& function, run& in, run& out, std::size_t count,
                    [[maybe_unused]] const std::uint64_t* keys, call_gate& gate) {
    const call_gate::pass pass(gate);
    conversion<T, output> books(in, out, count);
    const auto call = [&](T& element, Extra... extra) {
      books.make([&]() -> output { return detail::call_with(function, element, extra...); });
    };
    for (std::size_t i = 0; i < count; ++i) {
      pass.check();
      call(books.use(), Extra(keys[i])...);
      if (books.is_full()) {
        break;
      }
    }
  }

  static task<void> await_one(const Function& function, T element, run& out, call_gate& gate,
                              Extra... extra) {
    result started =
        detail::through_gate(gate, [&] { return detail::call_with(function, element, extra...); });
    output made = co_await std::move(started);
    out.emplace<output>(std::move(made));
  }
};

/// Fails to compile, and says why, unless `Function` can map a `T`. Gives its `elementwise`.
template <class T, class Function>
auto check_map_function() {
  if constexpr (takes<const Function, T>) {
    return elementwise<T, Function>();
  } else if constexpr (takes<const Function, T, random_generator&>) {
    return elementwise<T, Function, random_generator>();
  } else if constexpr (takes<Function, T, random_generator&>) {
    detail::can_be_called<Function, T, random_generator&>();
  } else {
    static_assert(detail::can_be_called<Function, T>(),
                  "the function must take the reader's element, by value or const reference (from "
                  "a file a levada::record, and after batch a record_batch), and may take a "
                  "random_generator& after it");
  }
}

template <class Function, class T>
using map_output = typename decltype(detail::check_map_function<T, Function>())::output;

template <class T, class Function, class Options = map_options>
auto attach_map(const char* name, const reader<T>& source, std::shared_ptr<const Function> function,
                const Options& options) {
  using caller = decltype(detail::check_map_function<T, Function>());
  if constexpr (std::is_void_v<caller>) {
    return source;
  } else if constexpr (std::is_void_v<typename caller::output>) {
    static_assert(!std::is_void_v<typename caller::output>,
                  "the function must return a value; for its effect alone, use levada::for_each");
    return source;
  } else {
    using output = typename caller::output;
    const map_key key = takes<const Function, T> ? map_key::none : map_key::random;
    element_work work = caller::work(std::move(function));
    bool retries = false;
    const map_options plain{options.parallel, options.window, options.ordered,
                            options.seed,     options.name,   options.arguments};
    if constexpr (std::same_as<Options, retry_options>) {
      retries = options.attempts != 1;
      static_assert(
          std::copy_constructible<T>,
          "a map with .attempts calls its function with copies, so elements must be copyable");
      if constexpr (std::copy_constructible<T>) {
        work = detail::with_retries(std::move(work), &copy_elements<T>, options);
      }
    }
    stage_recipe made = detail::map_recipe(name, detail::recipe_of(source), run_type_of<output>,
                                           std::move(work), key, plain);
    made.stepwise = made.stepwise || retries;  // A replay might fail where the first pass did not.
    return detail::reader_of<output>(detail::share(std::move(made)));
  }
}

/// It keeps the text that `options` views, since the stage may be joined to a reader much later.
template <class Function, class Options>
auto map_adaptor(Function function, const Options& options) {
  return detail::converting_adaptor<Function, map_output>(
      [function = detail::share_function(std::move(function)), options,
       name = std::string(options.name),
       arguments = std::string(options.arguments)]<class T>(const reader<T>& source) {
        Options owned = options;
        owned.name = name;
        owned.arguments = arguments;
        return detail::attach_map("map", source, function, owned);
      });
}

}  // namespace detail

/// Replaces each element by `function(element)`, which returns a value or a `task` of one. It may
/// take a `random_generator&` too, keyed by `.seed`, the epoch and the element's number.
/// It must give the same result for the same element, and is not called for one that is skipped.
/// The element is destroyed afterwards, so the result must not be a view of it.
template <class Function>
auto map(Function function, map_options options = {}) {
  return detail::map_adaptor(std::move(function), options);
}

/// The same with `.attempts`: `map(call, {.parallel = 16, .attempts = 5, .backoff = 50ms})`.
/// `Options` is a parameter only so that this overload loses where the braces would fit both.
template <class Function, std::same_as<retry_options> Options = retry_options>
auto map(Function function, Options options) {
  return detail::map_adaptor(std::move(function), options);
}

}  // namespace levada
