#include "python/operation.hpp"

#include <condition_variable>
#include <mutex>

#include <levada/async/detail/task_fiber.hpp>
#include <levada/base/detail/fork.hpp>

namespace levada::python {
namespace {

// Python runs a signal's handler only when the main thread asks.
constexpr std::chrono::milliseconds between_looks_for_signals{20};

}  // namespace

class operation::state {
 public:
  static task<void> run(std::shared_ptr<state> self, task<void> work) {
    std::exception_ptr failure;
    try {
      co_await std::move(work);
    } catch (...) {
      failure = std::current_exception();
    }
    std::unique_lock lock(self->mutex);
    self->failure = std::move(failure);
    self->done.store(true);
    const held callback = std::move(self->callback);
    lock.unlock();
    self->changed.notify_all();
    if (callback) {
      notify(callback);
    }
  }

  static void notify(const held& callback) {
    post_errand([callback] { call_quietly(callback.get()); });
  }

  bool wait_for(duration longest) {
    if (origin.inherited()) {
      detail::throw_inherited();
    }
    if (done.load()) {
      return true;
    }
    const without_gil released;
    std::unique_lock lock(mutex);
    return changed.wait_for(lock, longest, [this] { return done.load(); });
  }

  detail::process_origin origin;
  std::weak_ptr<detail::task_fiber> fiber;
  std::function<nb::object()> result;
  std::mutex mutex;
  std::condition_variable changed;
  std::atomic<bool> done{false};
  std::exception_ptr failure;
  held callback;
};

operation::operation(task<void> work, std::function<nb::object()> result, bool starts_here)
    : state_(std::make_shared<state>()) {
  state_->result = std::move(result);
  const auto fiber =
      detail::detach(shared_runtime().executor(), state::run(state_, std::move(work)));
  state_->fiber = fiber;
  starts_here ? fiber->run() : fiber->start();
}

operation::~operation() {
  if (state_ && !state_->origin.inherited()) {
    if (const auto fiber = state_->fiber.lock()) {
      fiber->cancel();
    }
  }
}

bool operation::is_done() const { return state_->done.load(); }

void operation::wait() const {
  while (!state_->wait_for(between_looks_for_signals)) {
    if (PyErr_CheckSignals() != 0) {
      nb::python_error interruption;
      cancel();
      throw interruption;  // NOLINT(misc-throw-by-value-catch-by-reference)
    }
  }
}

nb::object operation::result() const {
  wait();
  if (state_->failure) {
    std::rethrow_exception(state_->failure);
  }
  return state_->result ? state_->result() : nb::none();
}

void operation::cancel() const {
  if (const auto fiber = state_->fiber.lock(); fiber && !state_->origin.inherited()) {
    fiber->cancel();
    state_->wait_for(2 * grace);
  }
}

void operation::on_done(nb::handle callback) const {
  held kept(callback);
  {
    const std::lock_guard lock(state_->mutex);
    if (!state_->done.load()) {
      std::swap(state_->callback, kept);
      return;
    }
  }
  state::notify(kept);
}

void bind_operation(nb::module_& module) {
  nb::class_<operation>(module, "Operation")
      .def("result", &operation::result)
      .def("on_done", &operation::on_done, nb::arg("callback"));
}

}  // namespace levada::python
