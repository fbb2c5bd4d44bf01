#include <string>

#include <levada/base/error.hpp>
#include <levada/base/natural.hpp>

namespace levada::detail {

void throw_negative(std::int64_t value) {
  throw usage_error("a count, size or seed must not be negative, but is " + std::to_string(value));
}

std::uint64_t at_least_one(std::uint64_t value, std::string_view what) {
  if (value == 0) {
    throw usage_error(std::string(what) + " must be at least 1, but is 0");
  }
  return value;
}

}  // namespace levada::detail
