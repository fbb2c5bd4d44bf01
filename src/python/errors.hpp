#pragma once

// Exceptions between the two languages. A user's exception crosses the stages as itself.

#include <exception>

#include "python/interpreter.hpp"

namespace levada::python {

/// `exception` as a failure that any thread may handle. Needs the GIL.
std::exception_ptr failure_of(nb::handle exception, bool may_retry = false);

/// The exception that is being handled, as such a failure.
std::exception_ptr current_failure();

/// Whether `failure` is a user's exception that is worth another call.
bool may_be_retried(const std::exception& failure);

/// The Python exception for any failure.
nb::object exception_of(const std::exception_ptr& failure);

void translate_errors();

}  // namespace levada::python
