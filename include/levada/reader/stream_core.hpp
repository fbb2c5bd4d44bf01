#pragma once

// A stream's chain runs on a fiber of its own, the driver, which `next()` resumes inline. So a
// chain that need not wait costs no hand-over, and a `next()` that is cancelled abandons only its
// wait: the driver finishes the pull, and the following `next()` finds the result.

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

#include <levada/async/detail/event.hpp>
#include <levada/async/task.hpp>
#include <levada/base/natural.hpp>
#include <levada/reader/checkpoint.hpp>
#include <levada/reader/detail/recipe.hpp>
#include <levada/reader/detail/run.hpp>
#include <levada/reader/stats.hpp>

namespace levada {

class trace;

struct open_options {
  /// Decides the random numbers. By default 0, or the checkpoint's.
  std::optional<natural> epoch = std::nullopt;
  /// Continues after this checkpoint.
  std::optional<checkpoint> from = std::nullopt;
  /// Bounds read-ahead, in bytes. By default a quarter of the memory that the process may use.
  natural memory_limit = automatic;
  /// Where to record what each stage does, and when. The stream keeps a copy of the handle.
  const levada::trace* trace = nullptr;
};

namespace detail {

struct opening;

/// A `stream`, less its type. But for `drain` and `stats`, its members are the consumer's.
class stream_core {
 public:
  /// Marks the stream as in use, until destroyed. Throws if it already is.
  /// If the stream is destroyed meanwhile, this keeps its core alive.
  class turn {
   public:
    explicit turn(stream_core& core) : core_(&core) {
      // Acquire and release order one consumer's use before the next one's.
      if (core.use_.exchange(use::taken, std::memory_order_acquire) != use::free) [[unlikely]] {
        throw_overlap();
      }
    }
    turn(turn&& other) noexcept : core_(std::exchange(other.core_, nullptr)) {}
    turn& operator=(turn&&) = delete;
    ~turn() {
      if (core_ != nullptr && brief) [[likely]] {
        core_->use_.store(use::free, std::memory_order_release);
      } else if (core_ != nullptr) {
        core_->end_turn();
      }
    }

    /// No other code has run since the turn began, so it can end more cheaply.
    bool brief = false;

   private:
    stream_core* core_;
  };

  /// Lets go of the stream, as its destructor promises.
  struct abandon {
    void operator()(stream_core* core) const noexcept;
  };
  using handle = std::unique_ptr<stream_core, abandon>;

  static handle open(shared_recipe recipe, const open_options& options);

  /// A stream over the input of a stage, within that stage's own stream.
  static handle open_nested(const opening& how);

  /// The elements at hand. One is consumed by taking it out.
  [[nodiscard]] run& ready() noexcept { return ready_; }

  /// With `ready()` empty: starts a pull unless one is under way. Gives the event that announces
  /// its result, or null if the outcome is already at hand.
  event* request(fiber& consumer);

  /// After that event: takes the result over.
  void accept() noexcept;

  /// Whether an element is at hand, rather than the end. Throws the stream's error.
  [[nodiscard]] bool has_element() const {
    if (ready_.empty() && failure_) [[unlikely]] {
      std::rethrow_exception(failure_);
    }
    return !ready_.empty();
  }

  /// For the statistics: the consumer stops its own work to wait or to yield, and takes it up
  /// again.
  void consumer_rests(executor& clock) noexcept;
  void consumer_works(executor& clock) noexcept;

  /// All of the above, for a consumer that takes whole runs to a thread of its own.
  task<bool> refill();

  /// Hands each run to `take`, which consumes from it and gives false to stop. Then closes the
  /// stream, whatever happened.
  task<void> consume(const std::function<task<bool>(run&)>& take);

  [[nodiscard]] levada::checkpoint checkpoint() const;

  /// In place of any pull: lists the files that a resume could not yet check, and checks them.
  task<void> check_resume();

  /// For a consumer that saves a checkpoint after each element. It comes before the first pull.
  /// `on_start` gets the checkpoint before the first element, as soon as the sources know theirs.
  /// `on_shortcut` says that `advanced` may have a new result. The chain's tasks call both.
  void acknowledge(std::function<void(levada::checkpoint)> on_start,
                   std::function<void()> on_shortcut);
  /// After that, and from any thread: `saved`, moved past the input that has been dropped since.
  [[nodiscard]] levada::checkpoint advanced(levada::checkpoint saved) const;

  [[nodiscard]] stream_stats stats() const;
  void drain() noexcept;
  task<void> close();

  /// Like `close`, for the owner of a nested stream whose handle may be gone before it is awaited.
  [[nodiscard]] std::function<task<void>()> closer() const;
  /// Likewise: tells whether the stream has come to its end.
  [[nodiscard]] std::function<bool()> end_watcher() const;

 private:
  class driver;

  enum class use : unsigned char { free, taken, abandoned };

  stream_core(std::shared_ptr<driver> chain, position start);

  [[noreturn]] static void throw_overlap();
  void end_turn() noexcept;
  task<bool> refill_in_turn();
  task<void> close_in_turn();
  [[nodiscard]] position where() const noexcept;
  [[nodiscard]] levada::checkpoint checkpoint_at(position at) const;
  [[nodiscard]] std::vector<input_pause> pauses_for(const position& at) const;
  [[nodiscard]] const levada::checkpoint::fingerprint& chain() const;

  run ready_;
  std::atomic<use> use_{use::free};
  std::exception_ptr failure_;
  bool ended_ = false;
  bool pulling_ = false;
  position run_start_;
  std::size_t run_length_ = 0;
  std::optional<position> run_end_;  // Only of a stepwise or acknowledged chain.
  std::uint64_t epoch_ = 0;
  mutable levada::checkpoint::fingerprint chain_;
  mutable std::uint64_t chain_changes_ = 0;  // See `file_sizes::changes`.
  std::shared_ptr<driver> driver_;
};

}  // namespace detail
}  // namespace levada
