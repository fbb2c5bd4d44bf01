#include "python/errors.hpp"

#include <string>

#include <nanobind/stl/string.h>

#include <levada/cuda/transfer.hpp>
#include <levada/program/error.hpp>
#include <levada/reader/detail/failures.hpp>

namespace levada::python {
namespace {

struct raised {
  held exception;
  bool may_retry;
};

/// `Base` decides how the stages treat it.
template <class Base>
class raised_as final : public Base, public raised {
 public:
  raised_as(const std::string& message, raised what) : Base(message), raised(std::move(what)) {}
};

nb::object message_text(std::string_view message) {
  return checked(PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()),
                                      "backslashreplace"));
}

nb::object error_named(const char* name, const std::exception& failure) {
  return support(name)(message_text(failure.what()));
}

void set_error(const std::exception_ptr& failure, void* /*unused*/) {
  if (!detail::holds<error>(detail::cause_of(failure)) && !detail::holds<cancelled>(failure)) {
    std::rethrow_exception(failure);  // nanobind knows the standard ones.
  }
  if (is_exiting() && nb::cast<bool>(support("is_daemon_thread")())) {
    PyErr_SetNone(PyExc_SystemExit);  // Its stream has been stopped, and this ends it in silence.
    return;
  }
  const nb::object exception = exception_of(failure);
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

}  // namespace

std::exception_ptr failure_of(nb::handle exception, bool may_retry) {
  const nb::object safe = support("as_failure")(exception);
  const auto message = nb::cast<std::string>(support("describe_failure")(safe));
  const raised what{held(safe), may_retry};
  if (support("DataError").is_type_of(safe)) {
    return std::make_exception_ptr(raised_as<data_error>(message, what));
  }
  const std::exception_ptr failure = std::make_exception_ptr(raised_as<error>(message, what));
  return nb::cast<bool>(support("is_fatal")(safe)) ? detail::as_fatal(failure) : failure;
}

std::exception_ptr current_failure() {
  try {
    try {
      throw;
    } catch (const nb::python_error& failure) {
      return failure_of(failure.value());
    }
  } catch (const nb::python_error& failure) {  // As for lack of memory.
    return detail::as_fatal(std::make_exception_ptr(error(failure.what())));
  } catch (...) {
    return std::current_exception();
  }
}

bool may_be_retried(const std::exception& failure) {
  const auto* const own = dynamic_cast<const raised*>(&failure);
  return own != nullptr && own->may_retry;
}

nb::object exception_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(detail::cause_of(failure));
  } catch (const raised& own) {
    return nb::borrow(own.exception.get());
  } catch (const io_error& cause) {
    return support("io_error")(cause.code().value(), message_text(cause.what()));
  } catch (const program_error& cause) {
    return error_named("ProgramError", cause);
  } catch (const data_error& cause) {
    return error_named("DataError", cause);
  } catch (const usage_error& cause) {
    return error_named("UsageError", cause);
  } catch (const checkpoint_error& cause) {
    return error_named("CheckpointError", cause);
  } catch (const memory_limit_error& cause) {
    return error_named("MemoryLimitError", cause);
  } catch (const device_error& cause) {
    return error_named("DeviceError", cause);
  } catch (const std::bad_alloc&) {
    return nb::handle(PyExc_MemoryError)();
  } catch (const cancelled&) {
    return error_named("UsageError", usage_error("the stream was closed while it was being read"));
  } catch (const std::exception& cause) {
    return error_named("Error", cause);
  }
}

void translate_errors() { nb::register_exception_translator(&set_error); }

}  // namespace levada::python
