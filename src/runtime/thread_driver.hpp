#pragma once

#include <limits>
#include <mutex>

#include <levada/io/driver.hpp>

#include "runtime/blocking_pool.hpp"

namespace levada::detail {

/// Makes each call on a thread of a pool, where the kernel refuses rings.
class thread_driver final : public io_driver {
 public:
  void submit(std::span<io_request* const> requests) noexcept override;
  void withdraw(io_request& poll) noexcept override;

 private:
  class pending_poll;

  std::mutex polls_mutex_;  ///< Guards the `place` of polls.
  blocking_pool calls_{32};
  /// A poll may wait for ever, so it must not queue behind others, nor they behind it.
  blocking_pool polls_{std::numeric_limits<std::size_t>::max()};
};

}  // namespace levada::detail
