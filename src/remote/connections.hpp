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

/// The idle connections of the process, and the bound on its requests in flight.
class connection_pool {
 public:
  struct end_turn {
    void operator()(connection_pool* pool) const noexcept;
  };
  using turn = std::unique_ptr<connection_pool, end_turn>;

  /// A child of `fork` gets a new one, and leaves its parent's connections alone.
  static connection_pool& of_process();

  /// Waits until fewer requests are in flight than the process has descriptors for.
  task<turn> wait_for_turn();

  std::unique_ptr<connection> take(const std::string& origin);
  void give_back(std::unique_ptr<connection> used) noexcept;

  [[nodiscard]] bool is_inherited() const noexcept;

 private:
  connection_pool();

  pid_t process_;
  std::size_t most_;
  async_mutex gate_;  // It stays locked while no turn is free.

  std::mutex mutex_;
  std::size_t turns_ = 0;
  std::optional<async_mutex::guard> closed_gate_;
  std::deque<std::unique_ptr<connection>> idle_;  // The latest last.
};

}  // namespace levada::detail::remote
