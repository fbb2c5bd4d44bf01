#include "runtime/thread_driver.hpp"

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace levada::detail {

/// Waits for the request's descriptor, and for an eventfd through which it can be withdrawn.
class thread_driver::pending_poll final : public job {
 public:
  pending_poll(thread_driver& driver, io_request& request)
      : driver_(driver), request_(request), bell_(::eventfd(0, EFD_CLOEXEC)) {
    if (bell_ < 0) {
      throw std::system_error(errno, std::generic_category());
    }
  }
  pending_poll(const pending_poll&) = delete;
  pending_poll& operator=(const pending_poll&) = delete;
  ~pending_poll() {
    const std::lock_guard lock(driver_.polls_mutex_);
    request_.place = nullptr;
    ::close(bell_);
  }

  void interrupt() const noexcept { ::eventfd_write(bell_, 1); }

  void run() noexcept override {
    io_request& request = request_;
    const int result = wait();
    delete this;
    request.complete(result);
  }

 private:
  [[nodiscard]] int wait() const noexcept {
    std::array watched{pollfd{request_.call.descriptor, static_cast<short>(request_.call.flags), 0},
                       pollfd{bell_, POLLIN, 0}};
    while (::poll(watched.data(), watched.size(), -1) < 0) {
      if (errno != EINTR) {
        return -errno;
      }
    }
    return watched[0].revents != 0 ? watched[0].revents : -ECANCELED;
  }

  thread_driver& driver_;
  io_request& request_;
  int bell_;
};

void thread_driver::submit(std::span<io_request* const> requests) noexcept {
  for (io_request* const request : requests) {
    try {
      if (request->call.operation == io_operation::poll) {
        auto pending = std::make_unique<pending_poll>(*this, *request);
        request->place = pending.get();
        polls_.post(*pending);
        static_cast<void>(pending.release());  // NOLINT(*-unused-return-value): it frees itself.
      } else {
        calls_.post(*request);
      }
    } catch (const std::system_error& refusal) {
      request->complete(-refusal.code().value());
    }
  }
}

void thread_driver::withdraw(io_request& poll) noexcept {
  const std::lock_guard lock(polls_mutex_);
  if (poll.place != nullptr) {
    static_cast<pending_poll*>(poll.place)->interrupt();
  }
}

}  // namespace levada::detail
