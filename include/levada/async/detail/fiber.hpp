#pragma once

// A fiber is one chain of tasks that await each other. It is what executors queue, what waits and
// what is cancelled. Control passes between its tasks through the loop in `run`, never by one
// resuming another: GCC makes no tail call at -O0 or under sanitizers, and the stack would grow.

#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <source_location>
#include <utility>

#include <levada/async/detail/waiter.hpp>
#include <levada/async/executor.hpp>

namespace levada::detail {

/// What a fiber waits for, and where, for a deadlock report.
struct wait_site {
  const char* what = "its first turn";
  std::source_location where;
};

/// Adds up how long some fibers have run. From any thread.
class time_account {
 public:
  virtual ~time_account() = default;
  virtual void add(duration time) noexcept = 0;
};

class fiber : public waiter {
 public:
  explicit fiber(detail::executor& runner) noexcept : waiter(runner) {}

  [[nodiscard]] detail::executor& executor() const noexcept {
    return static_cast<detail::executor&>(home());
  }

  void run() noexcept override {
    // Once a task has parked, another thread may own this fiber. So the loop reads only locals.
    detail::executor& clock = executor();
    slice mine{.next = resume_point_};
    slice_ = &mine;
    budget_ = full_budget;
    if (account_) [[unlikely]] {
      mine.switch_to(account_, clock);
    }
    while (mine.next) {
      std::exchange(mine.next, nullptr).resume();
    }
    if (mine.account) [[unlikely]] {
      mine.switch_to(nullptr, clock);
    }
  }

  /// From one of its tasks: the time for which it runs from now on goes to `account`.
  void charge_time_to(std::shared_ptr<time_account> account) noexcept;

  /// From `await_suspend`: continues with `task` as soon as the current one has suspended.
  void transfer_to(std::coroutine_handle<> task) noexcept { slice_->next = task; }

  /// Where the next `run` continues.
  void suspend_at(std::coroutine_handle<> task) noexcept { resume_point_ = task; }

  /// Queues the suspended fiber behind the work that is ready.
  void requeue() noexcept { executor().defer(*this); }

  /// Charges for an operation that did not have to wait. Now and then that requeues the fiber, so
  /// that a task which never waits shares its thread. An awaiter's `suspend` returns the result.
  [[nodiscard]] bool spend(int cost = 1) noexcept {
    budget_ -= cost;
    if (budget_ > 0) [[likely]] {
      return false;
    }
    requeue();
    return true;
  }

  /// Charges for an operation that is tried without suspending. False if it must go through
  /// `suspend` instead, to notice a cancellation or to share the thread.
  [[nodiscard]] bool may_run_on() noexcept { return !cancel_requested() && --budget_ > 0; }

  /// The outermost task has ended. This may destroy that task and the fiber.
  virtual void finished() noexcept = 0;

  wait_site site;                ///< Set by each awaiter that parks.
  std::uint64_t select_key = 0;  ///< Where `select` draws its order from, once it is seeded.

 protected:
  ~fiber() = default;

 private:
  static constexpr int full_budget = 1024;

  /// One call of `run`.
  struct slice {
    void switch_to(const std::shared_ptr<time_account>& other, detail::executor& clock) noexcept;

    std::coroutine_handle<> next;
    std::shared_ptr<time_account> account = nullptr;
    time_point since = {};
  };

  std::coroutine_handle<> resume_point_;
  slice* slice_ = nullptr;
  std::shared_ptr<time_account> account_;
  int budget_ = full_budget;
};

/// Marks what a task can await directly, because it resumes the task through its fiber.
struct native_awaitable {
  /// Only for its message: an Asio coroutine tries to call what it cannot await with its frame.
  template <class Frame>
    requires requires(Frame& frame) { frame.clear_cancellation_slot(); }
  auto operator()(Frame* /*frame*/) const {
    static_assert(sizeof(Frame) == 0,
                  "an Asio coroutine cannot await this directly: include <levada/runtime/asio.hpp> "
                  "and co_await levada::async_run(runtime, task, asio::use_awaitable)");
    return nullptr;
  }
};

/// The base of Levada's awaiters. `Derived` has `bool suspend(fiber&)`, which is true if the fiber
/// has parked or is requeued, and `await_resume()`.
template <class Derived>
class awaiter : public native_awaitable {
 public:
  [[nodiscard]] bool await_ready() const noexcept { return false; }

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> task) {
    static_assert(
        requires { task.promise().owner(); },
        "this must be awaited in a levada::task; from Asio code, use levada::async_run");
    fiber& self = task.promise().owner();
    self.suspend_at(task);
    return static_cast<Derived&>(*this).suspend(self);
  }
};

/// `co_await this_fiber()` gives the awaiting fiber, without suspending.
class this_fiber : public awaiter<this_fiber> {
 public:
  bool suspend(fiber& self) noexcept {
    self_ = &self;
    return false;
  }
  [[nodiscard]] fiber& await_resume() const noexcept { return *self_; }

 private:
  fiber* self_ = nullptr;
};

[[noreturn]] void throw_cancelled();

/// For a loop that may never wait: notices a cancellation, and now and then shares the thread.
class yield_point : public awaiter<yield_point> {
 public:
  explicit yield_point(int cost) noexcept : cost_(cost) {}

  bool suspend(fiber& self) const {
    if (self.cancel_requested()) {
      throw_cancelled();
    }
    return self.spend(cost_);
  }
  void await_resume() const noexcept {}

 private:
  int cost_;
};

}  // namespace levada::detail
