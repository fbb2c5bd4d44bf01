#pragma once

#include <concepts>
#include <cstdint>

#include <levada/async/task.hpp>

namespace levada {
namespace detail {

/// Bit n-1 stands for signal n.
using signal_mask = std::uint64_t;
inline constexpr int highest_signal = 64;

/// Throws `usage_error` for a number that no handler can catch.
signal_mask mask_of_signal(int number);

class signal_service : public service {
 public:
  virtual task<int> wait(signal_mask wanted) = 0;
};

task<int> wait_for_any_of(signal_mask wanted);

}  // namespace detail

/// Waits for one of the signals, and gives its number. Every task that waits for it gets it.
/// The signals are caught only while some task waits for them; afterwards they have their default
/// effect, so a second Ctrl-C ends a slow shutdown. Throws `cancelled`.
template <std::same_as<int>... More>
task<int> wait_for_signal(int number, More... more) {
  return detail::wait_for_any_of(
      (detail::mask_of_signal(number) | ... | detail::mask_of_signal(more)));
}

}  // namespace levada
