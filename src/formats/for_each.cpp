#include <csignal>
#include <mutex>

#include <fmt/format.h>

#include <levada/async/mutex.hpp>
#include <levada/async/race.hpp>
#include <levada/async/signal.hpp>
#include <levada/async/time.hpp>
#include <levada/formats/for_each.hpp>
#include <levada/io/detail/read_together.hpp>
#include <levada/io/detail/resumable_sink.hpp>

namespace levada::detail {
namespace {

/// A file that holds one stream's checkpoint, and that one process at a time may use.
class position_file {
 public:
  explicit position_file(std::string path) noexcept : path_(std::move(path)) {}

  /// An empty file counts as none, since `mktemp` leaves one.
  task<std::optional<checkpoint>> lock_and_load() {
    const std::optional<file_entry> before = co_await local_storage()->find(path_);
    if (path_ == "-" || (before && before->pipe)) {
      throw checkpoint_error("a checkpoint must be an ordinary file");
    }
    try {
      lock_ = co_await locked_draft(path_ + ".lock");
    } catch (const io_error& cause) {
      if (cause.code() == std::errc::device_or_resource_busy) {
        refuse_second_write(path_);
      }
      throw;
    }
    const std::optional<file_entry> found = co_await local_storage()->find(path_);
    if (!found || found->size == 0) {
      co_return std::nullopt;
    }
    const source_options plainly;
    const auto source = co_await local_storage()->open(path_, plainly);
    // A large file that is no checkpoint may be the data, and is not read whole.
    const buffer text = co_await read_range(*source, 0, std::uint64_t{256} << 20U);
    co_return checkpoint::parse({text.as<char>().data(), text.size()});
  }

  task<void> save(checkpoint position) {
    const std::string text = position.to_string() + '\n';
    const std::unique_ptr<resumable_sink> draft = co_await locked_draft(path_);
    co_await draft->start();
    co_await draft->write(std::as_bytes(std::span(text)));
    co_await draft->commit();
  }

 private:
  static task<std::unique_ptr<resumable_sink>> locked_draft(std::string path) {
    const sink_options replacing{.overwrite = true};
    auto draft = co_await local_storage()->create_resumable(std::move(path), replacing);
    co_await draft->lock_draft(if_missing::create);
    co_return draft;
  }

  std::string path_;
  std::unique_ptr<resumable_sink> lock_;  // A draft that is never committed.
};

class acknowledged_pass {
 public:
  acknowledged_pass(std::function<task<void>(run&)> call, const for_each_options& options)
      : call_(std::move(call)), path_(options.checkpoint), options_(options), file_(path_) {}

  static task<void> run_whole(std::unique_ptr<acknowledged_pass> self, shared_recipe source) {
    co_await self->open(std::move(source));
    task<void> work = self->consume_and_save();
    if (self->options_.drain_on_signals) {
      const fiber& own = co_await this_fiber();
      const std::function<void(int)> drain = [&self, &clock = own.executor()](int /*signal*/) {
        self->on_signal(clock.now());
      };
      work = levada::with_signal_handler(std::move(work), drain, SIGINT, SIGTERM);
    }
    co_await std::move(work);
  }

 private:
  /// One request to stop may arrive twice in a moment, as from the `timeout` command.
  void on_signal(time_point now) {
    if (now - first_signal_.value_or(now) >= std::chrono::seconds(1)) {
      throw error("stopped by a second signal, before the stream had drained");
    }
    first_signal_ = first_signal_.value_or(now);
    stream_->drain();
  }

  task<void> open(shared_recipe source) {
    open_options where;
    where.memory_limit = options_.memory_limit;
    try {
      if (!path_.empty()) {
        static_cast<void>(stream_core::open(source, where)->checkpoint());  // Meets a refusal.
        where.from = co_await file_.lock_and_load();
      }
      stream_ = stream_core::open(std::move(source), where);
      if (!path_.empty()) {
        stream_->acknowledge([this](checkpoint start) { note(std::move(start)); },
                             [this] { note(std::nullopt); });
      }
    } catch (const checkpoint_error& cause) {
      throw checkpoint_error(fmt::format("{}: {}{}", path_, marked_message(cause),
                                         where.from ? "; to start anew, remove the file" : ""));
    }
  }

  task<void> consume_and_save() {
    const std::function<task<bool>(run&)> take = [this](run& ready) { return call_each(ready); };
    std::exception_ptr failure;
    try {
      co_await levada::race(stream_->consume(take), save_now_and_then());
    } catch (...) {
      failure = std::current_exception();
    }
    co_await stream_->close();
    try {
      co_await save_acknowledged();
    } catch (...) {
      if (!failure || holds<cancelled>(failure)) {
        throw;
      }
    }
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

  task<bool> call_each(run& ready) {
    const fiber& self = co_await this_fiber();
    while (!ready.empty() && !self.cancel_requested()) {
      if (!std::exchange(has_called_, true)) {
        co_await save_acknowledged();
        continue;
      }
      co_await call_(ready);
      if (!path_.empty()) {
        note(stream_->checkpoint());
      }
      if (options_.save_interval == duration::zero()) {
        co_await save_acknowledged();
      }
    }
    co_return true;
  }

  /// Without a checkpoint, the latest one may have got a shortcut.
  void note(std::optional<checkpoint> next) {
    std::unique_lock lock(mutex_);
    if (next) {
      latest_ = std::move(next);
    }
    if (!std::exchange(unsaved_, true)) {
      lock.unlock();
      changed_.set();
    }
  }

  /// It runs beside the calls, so a position is saved even while the source is idle. The first is
  /// saved at once: without it, the next run would start with the file that a log has by then.
  task<void> save_now_and_then() {
    for (duration pause = duration::zero();; pause = options_.save_interval) {
      co_await changed_.wait("an element to be acknowledged");
      co_await levada::sleep_for(pause);
      co_await save_acknowledged();
    }
  }

  /// A cancellation does not interrupt it.
  task<void> save_acknowledged() {
    fiber& self = co_await this_fiber();
    const cancellation_shield shield(self);
    const auto turn = co_await saving_.lock();
    if (std::optional<checkpoint> latest = take_unsaved()) {
      co_await file_.save(stream_->advanced(std::move(*latest)));
    }
  }

  std::optional<checkpoint> take_unsaved() {
    const std::lock_guard lock(mutex_);
    return std::exchange(unsaved_, false) ? latest_ : std::nullopt;
  }

  std::function<task<void>(run&)> call_;
  std::string path_;
  for_each_options options_;  // Its `checkpoint` may dangle.
  position_file file_;
  stream_core::handle stream_;

  bool has_called_ = false;
  std::optional<time_point> first_signal_;
  async_mutex saving_;
  event changed_;
  std::mutex mutex_;
  std::optional<checkpoint> latest_;
  bool unsaved_ = false;
};

}  // namespace

task<void> for_each_acknowledged(shared_recipe source, std::function<task<void>(run&)> call,
                                 const for_each_options& options) {
  if (options.save_interval < duration::zero()) {
    throw usage_error("for_each's .save_interval must not be negative");
  }
  return acknowledged_pass::run_whole(std::make_unique<acknowledged_pass>(std::move(call), options),
                                      std::move(source));
}

}  // namespace levada::detail
