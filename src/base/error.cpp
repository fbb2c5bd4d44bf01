#include <levada/base/error.hpp>

namespace levada {

io_error::io_error(const std::string& context, std::error_code code)
    : error(context + ": " + code.message()), code_(code) {}

const char* cancelled::what() const noexcept { return "the task was cancelled"; }

std::string detail::message_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

}  // namespace levada
