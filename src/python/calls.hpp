#pragma once

// Calls of a user's function, which a task awaits and a `python_thread` makes.
//
// A function that is running cannot be stopped, and may never return. So a series of calls owns all
// that it touches, and a task that is cancelled waits for it only for the `grace`.

#include <atomic>
#include <exception>
#include <functional>
#include <memory>

#include <levada/async/detail/event.hpp>

#include "python/chain.hpp"
#include "python/values/exporter.hpp"
#include "python/values/importer.hpp"

namespace levada::python {

/// A `_support.Function`. The reference is weak, and the Python reader has the strong one. So the
/// collector sees every cycle through a function, although running stages share the recipes.
class user_function {
 public:
  /// These need the GIL. `box` throws `cancelled` if the reader has gone.
  explicit user_function(nb::handle box);
  [[nodiscard]] nb::object box() const;

  /// It is declared `async`, so a call only makes a coroutine.
  [[nodiscard]] bool is_async() const noexcept { return is_async_; }

 private:
  held reference_;
  bool is_async_;
};

/// A stream's `_support.Session`, or None.
held session_of(const detail::call_gate& gate);
nb::object session_object(const held& session);

/// Waits for `done` until the `grace` is over, also if the task has been cancelled.
task<void> wait_out_grace(detail::event& done);

/// Cuts a run short, so that elements which suddenly take long are handed on.
class series_deadline {
 public:
  [[nodiscard]] bool has_passed() const noexcept { return now() > end_; }

 private:
  static std::chrono::nanoseconds now() noexcept;  // Coarse, since it is asked at each call.

  std::chrono::nanoseconds end_ = now() + std::chrono::milliseconds(40);
};

/// What the calls share while they have the GIL.
struct call_context {
  nb::object box;
  nb::object function;
  exporter to_python;
  importer from_python;
};

class call_series : public std::enable_shared_from_this<call_series> {
 public:
  explicit call_series(user_function function, result_types types = {}) noexcept
      : function_(std::move(function)), types_(std::move(types)) {}
  virtual ~call_series() = default;

  /// Makes the calls, and throws the failure that ends them. A result that must be awaited goes to
  /// the session's event loop, and is the last. After `cancelled`, the series may still be running.
  static task<void> run(std::shared_ptr<call_series> self, held session);

  /// For the event loop: the awaited result, or else the exception.
  void complete(nb::handle result, nb::handle exception) noexcept;

 protected:
  // These have the GIL.

  /// The result of the next call, or null if there is none to make.
  virtual nb::object call_next(call_context& context) = 0;
  virtual void take(call_context& context, nb::handle result) = 0;
  /// Follows the last call, whether or not that has failed.
  virtual void conclude(call_context& /*context*/) {}

 private:
  template <class Step>
  void proceed(Step step) noexcept;
  bool call_all(call_context& context);

  user_function function_;
  result_types types_;
  held session_;
  held cancel_;  // Stops what the event loop awaits. Guarded by the GIL.
  std::atomic<bool> stopping_{false};
  std::exception_ptr failure_;
  detail::event done_;
};

/// Calls on the elements of a run, as `element_work` has them.
class element_calls : public call_series {
 public:
  using call_series::call_series;

  /// `in` holds items. It comes back without those that were consumed.
  static task<void> run(std::shared_ptr<element_calls> self, detail::run& in, detail::run& out,
                        std::size_t count, const std::uint64_t* keys, held session);

 protected:
  /// By default `function(element)`, and with a key `function(element, Random(key))`.
  virtual nb::object call_on(call_context& context, nb::handle element, const std::uint64_t* key);
  /// Appends one element to `out`. False ends the series early.
  virtual bool finish(call_context& context, nb::handle result, item& given, detail::run& out) = 0;

 private:
  nb::object call_next(call_context& context) final;
  void take(call_context& context, nb::handle result) final;

  detail::run in_{detail::run_type_of<item>};
  detail::run out_{detail::run_type_of<item>};
  std::vector<std::uint64_t> keys_;
  std::size_t count_ = 0;
  std::size_t calls_ = 0;
  std::size_t finished_ = 0;
  std::size_t bytes_left_ = 0;
  series_deadline deadline_;
};

/// As `element_calls::finish`. It holds nothing of Python's but through `held`.
using result_rule =
    std::function<bool(call_context& context, nb::handle result, item& given, detail::run& out)>;

/// The rule of a map: the result, as an item.
bool keep_result(call_context& context, nb::handle result, item& given, detail::run& out);

/// The work of a stage that calls `function` on items. With `needs_call`, those that it rejects
/// pass as they are.
detail::element_work python_work(user_function function, result_rule rule, result_types types = {},
                                 bool (*needs_call)(const item&) = nullptr);

/// One call. `step` makes it and `take` gets its result, both with the GIL.
task<void> call_once(user_function function, held session,
                     std::function<nb::object(call_context&)> step,
                     std::function<void(call_context&, nb::handle)> take = nullptr);

void bind_calls(nb::module_& module);

}  // namespace levada::python
