#include "python/interpreter.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include <unistd.h>

#include <levada/async/offload.hpp>
#include <levada/base/detail/fork.hpp>

namespace levada::python {
namespace {

class job_thread;

/// All that a child of `fork` must not inherit. It is never destroyed, since its threads never end.
struct process_state {
  std::optional<runtime> engine;  // Guarded by the GIL.
  std::mutex mutex;
  std::vector<job_thread*> idle;
  job_thread* errands = nullptr;
  std::atomic<int> wanting_gil{0};  // The threads within a `with_gil`.
};

process_state* this_process = new process_state;
natural wanted_threads = automatic;

// `with_gil` counts and then reads this; `shut_down` sets it and then reads the count.
std::atomic<bool> exiting{false};

bool has_gil() noexcept {
  PyThreadState* const own = PyGILState_GetThisThreadState();
  return own != nullptr && own == _PyThreadState_UncheckedGet();
}

class job_thread {
 public:
  job_thread() {
    try {
      std::thread([this] { serve(); }).detach();
    } catch (const std::system_error& failure) {
      throw detail::no_thread_error(failure.code(), "cannot start a thread for Python's functions");
    }
  }

  void post(std::function<void()> job) {
    if (origin_.inherited() || exiting.load()) {
      return;
    }
    {
      const std::lock_guard lock(mutex_);
      jobs_.push_back(std::move(job));
    }
    changed_.notify_one();
  }

  /// Joins the idle threads once its jobs have run.
  void retire() {
    if (!origin_.inherited()) {
      const std::lock_guard lock(mutex_);
      is_retiring_ = true;
      rest_if_done();
    }
  }

 private:
  void serve() noexcept {
    bool has_state = false;
    for (std::deque<std::function<void()>> taken;;) {
      {
        std::unique_lock lock(mutex_);
        is_busy_ = false;
        rest_if_done();
        changed_.wait(lock, [this] { return !jobs_.empty(); });
        taken.swap(jobs_);
        is_busy_ = true;
      }
      try {
        const with_gil gil;
        if (!std::exchange(has_state, true)) {
          PyGILState_Ensure();  // Never released, so that `threading.local` keeps its values.
        }
        for (; !taken.empty() && !exiting.load(); taken.pop_front()) {
          taken.front()();
        }
      } catch (const usage_error&) {
        park_thread();
      }
    }
  }

  void rest_if_done() {
    if (is_retiring_ && !is_busy_ && jobs_.empty()) {
      is_retiring_ = false;
      const std::lock_guard lock(this_process->mutex);
      this_process->idle.push_back(this);
    }
  }

  detail::process_origin origin_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  bool is_busy_ = false;
  bool is_retiring_ = false;
};

class leased_thread final : public python_thread {
 public:
  leased_thread() {
    {
      const std::lock_guard lock(this_process->mutex);
      if (!this_process->idle.empty()) {
        thread_ = this_process->idle.back();
        this_process->idle.pop_back();
        return;
      }
    }
    thread_ = new job_thread;
  }
  leased_thread(const leased_thread&) = delete;
  leased_thread& operator=(const leased_thread&) = delete;
  ~leased_thread() override { thread_->retire(); }

  void post(std::function<void()> job) override { thread_->post(std::move(job)); }

 private:
  job_thread* thread_ = nullptr;
};

job_thread& errand_thread() {
  const std::lock_guard lock(this_process->mutex);
  if (this_process->errands == nullptr) {
    this_process->errands = new job_thread;
  }
  return *this_process->errands;
}

void release_anywhere(PyObject* object) {
  const auto release = [object] { into_python([&] { Py_DECREF(object); }); };
  if (has_gil()) {
    release();
  } else if (!exiting.load()) {
    post_errand(release);
  }
}

/// Stops every stream, so that nothing runs while the process destroys its static objects.
/// A function that takes longer than the grace is left as a daemon thread would be.
void shut_down() {
  exiting.store(true);
  process_state& state = *this_process;
  detail::executor* const tasks = state.engine ? &state.engine->executor() : nullptr;
  const without_gil released;
  if (tasks != nullptr) {
    tasks->cancel_detached();
  }
  const auto deadline = std::chrono::steady_clock::now() + grace;
  while ((state.wanting_gil.load() != 0 || (tasks != nullptr && tasks->has_detached())) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void set_threads(std::size_t count) {
  if (this_process->engine && this_process->engine->threads() != count) {
    throw usage_error("set_threads must come before the process reads anything, but it has");
  }
  wanted_threads = detail::at_least_one(count, "the count of threads");
}

}  // namespace

held::held(nb::handle object, std::size_t bytes)
    : object_(object.inc_ref().ptr(), &release_anywhere), bytes_(bytes) {}

without_gil::~without_gil() {
  into_python([this] { PyEval_RestoreThread(state_); });
}

with_gil::with_gil() {
  this_process->wanting_gil.fetch_add(1);
  if (exiting.load()) {
    this_process->wanting_gil.fetch_sub(1);
    throw usage_error("Levada cannot run once the interpreter is exiting");
  }
  state_ = into_python(&PyGILState_Ensure);
}

with_gil::~with_gil() {
  PyGILState_Release(state_);
  this_process->wanting_gil.fetch_sub(1);
}

void park_thread() noexcept {
  for (;;) {
    ::pause();
  }
}

nb::object checked(PyObject* result) {
  if (result == nullptr) {
    throw nb::python_error();
  }
  return nb::steal(result);
}

void call_quietly(nb::handle callback) noexcept {
  into_python([&] { Py_XDECREF(PyObject_CallNoArgs(callback.ptr())); });
  PyErr_Clear();
}

support::support(const char* name) {
  static PyObject* module = nullptr;  // Guarded by the GIL, which an import may release.
  if (module == nullptr) {
    module = nb::module_::import_("levada._support").release().ptr();
  }
  object_ = nb::handle(module).attr(name);
}

std::shared_ptr<python_thread> lease_thread() { return std::make_shared<leased_thread>(); }

void post_errand(std::function<void()> job) { errand_thread().post(std::move(job)); }

runtime& shared_runtime() {
  if (exiting.load()) {
    throw usage_error("Levada cannot run once the interpreter is exiting");
  }
  if (!this_process->engine) {
    errand_thread();  // Now, since a destructor could not report that no thread starts.
    this_process->engine.emplace(runtime_options{.threads = wanted_threads});
  }
  return *this_process->engine;
}

bool is_exiting() noexcept { return exiting.load(); }

void bind_interpreter(nb::module_& module) {
  detail::on_fork([] {}, [] {}, [] { this_process = new process_state; });
  module.def("shut_down", &shut_down);
  module.def("set_threads", &set_threads, nb::arg("count"));
}

}  // namespace levada::python
