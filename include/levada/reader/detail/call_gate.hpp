#pragma once

#include <atomic>
#include <memory>

#include <levada/async/detail/fiber.hpp>

namespace levada::detail {

/// Every call of a user's function passes its stream's gate. Closing the gate is how a stream's
/// destructor makes sure that none is still using what its caller is about to destroy.
class call_gate {
 public:
  /// Held around plain calls, and never across a suspension. Throws `cancelled` once closed.
  class pass {
   public:
    explicit pass(call_gate& gate);
    pass(const pass&) = delete;
    pass& operator=(const pass&) = delete;
    ~pass();

    /// Before each call of a series.
    void check() const {
      // Relaxed: a call that misses the flag is still waited for.
      if (gate_.closed_.load(std::memory_order_relaxed)) [[unlikely]] {
        throw_cancelled();
      }
    }

   private:
    friend class call_gate;

    call_gate& gate_;
    const pass* outer_;
  };

  /// Lets no more calls begin, and blocks until those on other threads have returned.
  void close() noexcept;

  /// Lets no more calls begin.
  void close_without_waiting() noexcept { closed_.store(true); }

  /// What another language's functions need to know of their stream. It is set before any call.
  std::shared_ptr<const void> caller;

 private:
  void leave() noexcept;

  std::atomic<bool> closed_{false};
  std::atomic<int> inside_{0};
};

}  // namespace levada::detail
