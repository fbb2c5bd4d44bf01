#pragma once

// How Levada's threads and Python's interpreter keep out of each other's way.
//
// No thread of the runtime ever takes the GIL. What needs it runs on a `python_thread`: a user's
// function, a callback, and the release of an object that a stage has dropped.

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <nanobind/nanobind.h>

#include <levada/runtime/runtime.hpp>

namespace levada::python {

namespace nb = nanobind;

/// How long a stream that closes, or an interpreter that exits, waits for a running function.
inline constexpr std::chrono::seconds grace{1};

/// A reference that any thread may copy and destroy.
class held {
 public:
  held() noexcept = default;
  /// Needs the GIL. `bytes` is what counts against a memory limit.
  explicit held(nb::handle object, std::size_t bytes = 0);

  [[nodiscard]] nb::handle get() const noexcept { return object_.get(); }
  [[nodiscard]] std::size_t byte_size() const noexcept { return sizeof(held) + bytes_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }

 private:
  std::shared_ptr<PyObject> object_;
  std::size_t bytes_ = 0;
};

/// Lets other threads have the GIL for a scope.
class without_gil {
 public:
  without_gil() noexcept : state_(PyEval_SaveThread()) {}
  without_gil(const without_gil&) = delete;
  without_gil& operator=(const without_gil&) = delete;
  ~without_gil();

 private:
  PyThreadState* state_;
};

/// Takes the GIL for a scope, on any thread. Throws `usage_error` once the interpreter is exiting.
class with_gil {
 public:
  with_gil();
  with_gil(const with_gil&) = delete;
  with_gil& operator=(const with_gil&) = delete;
  ~with_gil();

 private:
  PyGILState_STATE state_{};
};

/// Python ends a thread that wants the GIL after the interpreter has gone, by unwinding its stack.
/// No C++ frame survives that, so the thread stays here until the process ends.
[[noreturn]] void park_thread() noexcept;

/// `action()`, which is a call into Python that throws nothing but may take long.
/// It parks in a destructor, since no handler can catch the unwinding within another handler. It is
/// not inlined, since a caller that is `noexcept` could skip that destructor.
template <class Action>
[[gnu::noinline]] auto into_python(Action action) {
  struct parking {
    bool has_returned = false;
    ~parking() {
      if (!has_returned) {
        park_thread();
      }
    }
  } guard;
  if constexpr (std::is_void_v<decltype(action())>) {
    action();
    guard.has_returned = true;
  } else {
    auto result = action();
    guard.has_returned = true;
    return result;
  }
}

/// Calls a user's function.
template <class... Arguments>
nb::object call(nb::handle function, const Arguments&... arguments) {
  const std::array<PyObject*, sizeof...(arguments)> given{arguments.ptr()...};
  PyObject* const result = into_python(
      [&] { return PyObject_Vectorcall(function.ptr(), given.data(), given.size(), nullptr); });
  if (result == nullptr) {
    throw nb::python_error();
  }
  return nb::steal(result);
}

/// Takes over a new reference, or throws the error that a null stands for.
nb::object checked(PyObject* result);

/// Calls a callback whose failure matters to nobody, as when its event loop has closed.
void call_quietly(nb::handle callback) noexcept;

/// A function or a class from the package's module `_support`.
class support {
 public:
  explicit support(const char* name);

  template <class... Arguments>
  nb::object operator()(const Arguments&... arguments) const {
    return call(object_, nb::cast(arguments)...);
  }
  [[nodiscard]] bool is_type_of(nb::handle value) const { return nb::isinstance(value, object_); }

 private:
  nb::object object_;
};

/// Runs jobs in order, with the GIL. It is a thread of its own for as long as somebody has it.
class python_thread {
 public:
  virtual ~python_thread() = default;

  /// From any thread. `job` throws nothing. It is dropped if the interpreter is exiting.
  virtual void post(std::function<void()> job) = 0;
};

/// A thread that nobody else uses until the last copy has gone and its jobs have run.
std::shared_ptr<python_thread> lease_thread();

/// Posts a short job to a thread that all streams share.
void post_errand(std::function<void()> job);

/// This process's runtime, which starts at its first use. A child of `fork` gets its own.
runtime& shared_runtime();

[[nodiscard]] bool is_exiting() noexcept;

void bind_interpreter(nb::module_& module);

}  // namespace levada::python
