#pragma once

// Each connection has a libcurl multi handle of its own, which the task that uses it drives. So
// there is no loop for all of them, transfers run on every thread, and any runtime can reuse one.

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <curl/curl.h>

#include <levada/async/mutex.hpp>
#include <levada/async/task.hpp>

namespace levada::detail::remote {

struct connection {
  explicit connection(std::string to);
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;
  ~connection() = default;

  std::string origin;
  /// Those that libcurl waits for, each with `CURL_POLL_IN`, `CURL_POLL_OUT` or both.
  std::map<curl_socket_t, int> sockets;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi;
};

/// Lets only so many tasks have a turn at once.
class turnstile {
 public:
  struct end_turn {
    void operator()(turnstile* owner) const noexcept;
  };
  using turn = std::unique_ptr<turnstile, end_turn>;

  explicit turnstile(std::size_t most) noexcept;

  task<turn> wait_for_turn();
  [[nodiscard]] std::size_t turns();
  [[nodiscard]] bool is_inherited() const noexcept;

 private:
  pid_t process_;
  std::size_t most_;
  async_mutex gate_;  // It stays locked while no turn is free.

  std::mutex mutex_;
  std::size_t turns_ = 0;
  std::optional<async_mutex::guard> closed_gate_;
};

/// The idle connections of the process, and the bounds on its requests in flight.
class connection_pool {
 public:
  /// A child of `fork` gets a new one, and leaves its parent's connections alone.
  static connection_pool& of_process();

  /// Waits until fewer requests are in flight than the process has descriptors for.
  task<turnstile::turn> wait_for_turn() { return requests_.wait_for_turn(); }

  /// From now on, only a few requests may wait for this origin's answer.
  void spare(const std::string& origin);
  /// Where they take turns. Null for an origin that is not spared.
  turnstile* queue_at(const std::string& origin);

  std::unique_ptr<connection> take(const std::string& origin);
  void give_back(std::unique_ptr<connection> used) noexcept;

  [[nodiscard]] bool is_inherited() const noexcept { return requests_.is_inherited(); }

 private:
  connection_pool();

  std::size_t most_;
  turnstile requests_;

  std::mutex mutex_;
  std::map<std::string, turnstile> spared_;
  std::deque<std::unique_ptr<connection>> idle_;  // The latest last.
};

}  // namespace levada::detail::remote
