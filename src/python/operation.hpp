#pragma once

// A task on the runtime for which Python waits: with a thread, or with an event loop.

#include <functional>
#include <memory>

#include <levada/async/task.hpp>

#include "python/interpreter.hpp"

namespace levada::python {

/// Its members need the GIL. Destroying it cancels the task, which must own all that it uses.
class operation {
 public:
  /// Starts `work`. After a success, `result` gives what Python gets; by default that is None.
  /// With `starts_here`, this thread runs it until it first waits, which must take only a moment.
  explicit operation(task<void> work, std::function<nb::object()> result = nullptr,
                     bool starts_here = false);
  operation(operation&&) noexcept = default;
  operation& operator=(operation&&) = delete;
  ~operation();

  [[nodiscard]] bool is_done() const;

  /// Blocks until it is done. An exception of a signal's handler, as at Ctrl-C, cancels it.
  void wait() const;

  /// Waits, and gives the result or throws the failure.
  [[nodiscard]] nb::object result() const;

  /// Cancels it, and waits a little for it to end.
  void cancel() const;

  /// Calls `callback` on another thread once it is done.
  void on_done(nb::handle callback) const;

 private:
  class state;

  std::shared_ptr<state> state_;
};

/// An operation whose result is `convert(co_await work)`.
template <class T, class Convert>
operation operation_for(task<T> work, Convert convert) {
  const auto slot = std::make_shared<std::optional<T>>();
  const auto keep = [](task<T> body, std::shared_ptr<std::optional<T>> into) -> task<void> {
    T value = co_await std::move(body);
    into->emplace(std::move(value));
  };
  return operation(keep(std::move(work), slot), [slot, convert] { return convert(**slot); });
}

void bind_operation(nb::module_& module);

}  // namespace levada::python
