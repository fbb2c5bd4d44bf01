#include <new>

#include <levada/reader/stage.hpp>

namespace levada::detail {
namespace {

/// Carries a failure of any type through the stages, as one that ends the stream.
struct fatal_failure {
  std::exception_ptr cause;
};

}  // namespace

bool is_fatal(const std::exception_ptr& failure) noexcept {
  try {
    std::rethrow_exception(failure);
  } catch (const fatal_failure&) {
    return true;
  } catch (const cancelled&) {
    return true;
  } catch (const memory_limit_error&) {
    return true;
  } catch (const checkpoint_error&) {
    return true;
  } catch (const std::bad_alloc&) {
    return true;
  } catch (...) {
    return false;
  }
}

std::exception_ptr as_fatal(const std::exception_ptr& failure) noexcept {
  return is_fatal(failure) ? failure : std::make_exception_ptr(fatal_failure{failure});
}

std::exception_ptr cause_of(const std::exception_ptr& failure) noexcept {
  try {
    std::rethrow_exception(failure);
  } catch (const fatal_failure& carrier) {
    return carrier.cause;
  } catch (...) {
    return failure;
  }
}

}  // namespace levada::detail
