#include <new>

#include <levada/reader/stage.hpp>

namespace levada::detail {
namespace {

/// Carries a failure of any type through the stages, and says by its own type how to treat it.
struct carried_failure {
  std::exception_ptr cause;
};
struct fatal_failure : carried_failure {};
struct failure_to_report : carried_failure {};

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
  return is_fatal(failure) ? failure : std::make_exception_ptr(fatal_failure{{cause_of(failure)}});
}

std::exception_ptr as_must_report(const std::exception_ptr& failure) noexcept {
  return std::make_exception_ptr(failure_to_report{{failure}});
}

bool must_report(const std::exception_ptr& failure) noexcept {
  return holds<failure_to_report>(failure);
}

std::exception_ptr cause_of(const std::exception_ptr& failure) noexcept {
  try {
    std::rethrow_exception(failure);
  } catch (const carried_failure& carrier) {
    return carrier.cause;
  } catch (...) {
    return failure;
  }
}

}  // namespace levada::detail
