#pragma once

// One pass of a Python generator. It has a thread to itself from start to end, because what it
// opens, such as an SQLite connection, may belong to that thread.

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "python/calls.hpp"

namespace levada::python {

/// One task uses it, but for the members that say otherwise.
class generator_link : public std::enable_shared_from_this<generator_link> {
 public:
  /// What the generator is started with.
  struct start {
    /// It yields pairs of a saved state and an element.
    bool has_state = false;
    std::optional<std::string> saved = std::nullopt;
    /// It gets an iterator, which `answer` feeds.
    bool has_input = false;
  };

  enum class status : unsigned char { running, wants_input, paused, ended };

  generator_link(user_function function, result_types types, start how, held session);

  /// While paused: lets it yield up to `most` elements, or fewer if they are slow or large.
  void resume(std::size_t most, std::size_t bytes);

  /// Moves up to `most` of the elements that it has yielded to `out`. If there are none, it throws
  /// the generator's exception, once.
  status take(detail::run& out, std::size_t most);

  /// Set at the first element after `resume`, and when the status changes.
  [[nodiscard]] detail::event& changed() noexcept { return changed_; }

  /// Waits a moment for it to pause, so that fast elements go on together.
  task<void> linger();

  /// The state that came with the last element.
  [[nodiscard]] std::string saved_state();

  /// For `wants_input`: elements, or a failure, or neither at the end.
  void answer(detail::run& elements, std::exception_ptr failure);

  /// Makes it pause at its next `yield`. The wait of an async generator is cancelled.
  void interrupt();

  /// Closes the generator on its thread, and then sets `closed()`.
  void close();
  [[nodiscard]] detail::event& closed() noexcept { return closed_; }

  /// For the generator's thread: the next element of the input, or `end`.
  nb::object next_input(nb::handle end);

 private:
  void produce(std::size_t most, std::size_t bytes) noexcept;
  nb::object pass(nb::handle box);
  void call_pass(const char* method) noexcept;

  const user_function function_;
  const result_types types_;
  const start how_;
  const held session_;
  const std::shared_ptr<python_thread> thread_ = lease_thread();
  held token_;                  // By which the function keeps the generator. Guarded by the GIL.
  std::thread::id own_thread_;  // Likewise.
  std::atomic<bool> is_interrupted_{false};
  detail::event changed_;
  detail::event closed_;

  std::mutex mutex_;
  std::condition_variable answered_;
  status status_ = status::paused;
  bool is_closing_ = false;
  std::deque<item> yielded_;
  std::string state_;
  std::exception_ptr failure_;
  std::deque<item> input_;
  std::exception_ptr input_failure_;
};

void bind_generator_link(nb::module_& module);

}  // namespace levada::python
