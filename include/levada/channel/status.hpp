#pragma once

#include <iosfwd>
#include <optional>
#include <utility>

namespace levada {

/// Whether an operation on a channel happened, or why not.
enum class channel_status : unsigned char { done, full, empty, closed, timed_out };

std::ostream& operator<<(std::ostream& out, channel_status status);

/// True if the value was delivered.
class [[nodiscard]] send_result {
 public:
  explicit send_result(channel_status status) noexcept : status_(status) {}

  explicit operator bool() const noexcept { return status_ == channel_status::done; }
  [[nodiscard]] channel_status status() const noexcept { return status_; }

  friend std::ostream& operator<<(std::ostream& out, send_result result) {
    return out << result.status_;
  }

 private:
  channel_status status_;
};

/// An optional that knows why it is empty.
template <class T>
class [[nodiscard]] receive_result : public std::optional<T> {
 public:
  receive_result(std::optional<T>&& value, channel_status status)
      : std::optional<T>(std::move(value)), status_(status) {}

  [[nodiscard]] channel_status status() const noexcept { return status_; }

  friend std::ostream& operator<<(std::ostream& out, const receive_result& result) {
    return out << result.status_;
  }

 private:
  channel_status status_;
};

}  // namespace levada
