#pragma once

#include <optional>
#include <source_location>
#include <utility>

#include <levada/async/detail/select_case.hpp>
#include <levada/reader/stream_core.hpp>

namespace levada {
namespace detail {

template <class T>
std::optional<T> take_next(stream_core& core) {
  return core.has_element() ? std::optional<T>(std::in_place, core.ready().take<T>())
                            : std::nullopt;
}

/// `next()` within a `select`.
template <class T>
class next_case final : public event_case {
 public:
  explicit next_case(stream_core& core) noexcept : core_(&core) {}

  std::optional<T> result() {
    if (waits_) {
      core_->accept();
    }
    core_->consumer_works(*clock_);
    return detail::take_next<T>(*core_);
  }

 private:
  event* begin(fiber& self) override {
    turn_.emplace(*core_);
    core_->consumer_rests(*(clock_ = &self.executor()));
    event* const result = core_->ready().empty() ? core_->request(self) : nullptr;
    waits_ = result != nullptr;
    return result;
  }

  stream_core* core_;
  std::optional<stream_core::turn> turn_;
  executor* clock_ = nullptr;
  bool waits_ = false;
};

template <class T>
class [[nodiscard]] next_awaiter : public awaiter<next_awaiter<T>> {
 public:
  next_awaiter(stream_core& core, std::source_location where) noexcept
      : core_(&core), where_(where) {}

  [[gnu::always_inline]] void try_at_once(fiber& self) {
    turn_.emplace(*core_);
    at_once_ = !core_->ready().empty() && self.may_run_on();
  }

  [[nodiscard]] bool await_ready() const noexcept { return at_once_; }

  bool suspend(fiber& self) {
    if (self.cancel_requested()) {
      throw_cancelled();
    }
    core_->consumer_rests(*(clock_ = &self.executor()));
    if (!core_->ready().empty()) {
      return self.spend();
    }
    event* const result = core_->request(self);
    if (result == nullptr) {
      return self.spend(cost_of_a_pull);
    }
    return wait_.emplace(result->wait("a stream's next element", where_)).suspend(self);
  }

  [[gnu::always_inline]] std::optional<T> await_resume() {
    stream_core::turn mine = std::move(*turn_);
    mine.brief = at_once_;
    if (!at_once_) [[unlikely]] {
      if (wait_) {
        wait_->await_resume();
        core_->accept();
      }
      core_->consumer_works(*clock_);
    }
    return detail::take_next<T>(*core_);
  }

  [[nodiscard]] next_case<T> as_case() const noexcept { return next_case<T>(*core_); }

 private:
  static constexpr int cost_of_a_pull = 32;

  stream_core* core_;
  std::source_location where_;
  bool at_once_ = false;
  executor* clock_ = nullptr;
  std::optional<stream_core::turn> turn_;
  std::optional<event::wait_awaiter> wait_;
};

struct stream_access;

[[noreturn]] void throw_empty_stream();

}  // namespace detail

/// One running pass over a `reader`, for one consumer at a time.
///
/// Destroying it cancels its tasks, and blocks only until the plain user functions that are running
/// on other threads have returned; none starts afterwards. The rest is freed later, at the latest
/// with the runtime. A coroutine function that refers to locals needs `co_await close()` instead.
/// A `next()` that is still waiting throws `usage_error`, and so does one that needs the runtime
/// after that has gone.
template <class T>
class [[nodiscard]] stream {
 public:
  using value_type = T;

  explicit stream(detail::stream_core::handle core) noexcept : core_(std::move(core)) {}

  /// Waits for the next element, and gives nothing at the end. An error is thrown in its element's
  /// place, and by every later call. If cancelled, timed out or passed over by `select`, it has
  /// taken nothing. A call that overlaps another throws `usage_error`.
  detail::next_awaiter<T> next(std::source_location where = std::source_location::current()) {
    return {core(), where};
  }

  void begin() const = delete;  // Loop with: while (auto element = co_await stream.next())

  /// The position after the last element that `next()` gave. It neither waits nor pauses the chain.
  /// For the consumer, between calls. Throws `checkpoint_error` if the chain refuses checkpoints.
  [[nodiscard]] levada::checkpoint checkpoint() const { return core().checkpoint(); }

  /// Stops the sources at a record boundary. All that they had given still flows out, and then the
  /// stream ends. From any thread. A stream that is still resuming ends at once. A checkpoint that
  /// is taken afterwards continues with the rest of the data.
  void drain() const { core().drain(); }

  /// Discards what was read ahead, and waits until every task has ended and every file is closed,
  /// even if cancelled. The stream is then at its end. Awaited in one of the stream's own
  /// functions, it would wait for itself: use `drain` there.
  task<void> close() { return core().close(); }

  /// What each stage has done so far, and which is the bottleneck. From any thread.
  [[nodiscard]] stream_stats stats() const { return core().stats(); }

 private:
  friend struct detail::stream_access;

  [[nodiscard]] detail::stream_core& core() const {
    if (!core_) [[unlikely]] {
      detail::throw_empty_stream();
    }
    return *core_;
  }

  detail::stream_core::handle core_;
};

namespace detail {

/// The door to a stream's runs, for consumers inside Levada.
struct stream_access {
  template <class T>
  static stream_core& core(const stream<T>& source) {
    return source.core();
  }
};

/// See `stream_core::consume`.
task<void> consume_runs(stream_core& source, const std::function<task<bool>(run&)>& take);

}  // namespace detail
}  // namespace levada
