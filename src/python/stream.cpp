// A stream for Python's threads and event loops. The package's `Stream` is the rest of it.

#include <optional>
#include <thread>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <levada/base/trace.hpp>
#include <levada/stages/generate.hpp>

#include "python/chain.hpp"
#include "python/module.hpp"
#include "python/operation.hpp"
#include "python/values/exporter.hpp"

namespace levada::python {
namespace {

nb::object stats_object(const stream_stats& stats) {
  const auto seconds = [](duration time) { return std::chrono::duration<double>(time).count(); };
  nb::list stages;
  for (const stage_stats& each : stats.stages) {
    stages.append(nb::make_tuple(each.name, each.elements, each.errors, seconds(each.busy),
                                 seconds(each.starved), seconds(each.blocked), each.parallel,
                                 each.queue_fill));
  }
  return nb::make_tuple(stages, stats.bottleneck, stats.advice, stats.peak_bytes,
                        stats.memory_limit, stats.retries, stats.usable_cores, stats.to_string());
}

/// The elements of an open stream, as the source of another.
class stream_pass final : public detail::generator_pass {
 public:
  explicit stream_pass(std::shared_ptr<detail::stream_core> source) noexcept
      : source_(std::move(source)) {}

  task<bool> fill(detail::run& out, const std::size_t& most) override {
    if (source_->ready().empty()) {
      co_await source_->refill();
    }
    detail::run& ready = source_->ready();
    const bool more = !ready.empty();
    ready.move_to(out, std::min(most, ready.size()));
    co_return more;
  }

 private:
  std::shared_ptr<detail::stream_core> source_;
};

/// The GIL guards its members. While `pending_` is under way, that alone may use the core.
class python_stream {
 public:
  python_stream(const chain& source, std::optional<std::uint64_t> epoch,
                const std::optional<std::string>& saved, std::optional<std::uint64_t> memory_limit,
                const trace* timeline)
      : kind_(source.kind), ends_in_queue_(source.recipe->name == "prefetch") {
    open_options options{
        .epoch = epoch, .memory_limit = memory_limit.value_or(automatic), .trace = timeline};
    const without_gil released;  // A resume looks at the files.
    options.from = saved ? std::optional(checkpoint::parse(*saved)) : std::nullopt;
    core_ = detail::stream_core::open(source.recipe, options);
    epoch_ = options.from ? options.from->epoch() : epoch.value_or(0);
  }

  [[nodiscard]] std::uint64_t epoch() const noexcept { return epoch_; }

  /// The next element, or `end`.
  nb::object next(nb::handle end) {
    const in_use mine(*this);
    while (!is_ready()) {
      pull()->wait();
    }
    if (!core_ || is_closed_) {
      return nb::borrow(end);
    }
    if (core_->ready().empty()) {
      const std::shared_ptr<operation> last = last_pull_;
      retire();
      has_failed_ = true;
      static_cast<void>(last->result());
      has_failed_ = false;
      return nb::borrow(end);
    }
    return to_python_(take_item(core_->ready(), kind_));
  }

  /// Whether `next` need not wait.
  [[nodiscard]] bool is_ready() {
    if (origin_.inherited()) {
      detail::throw_inherited();
    }
    if (is_closed_ || !core_) {
      return true;
    }
    if (is_pulling()) {
      return false;
    }
    if (pending_ && *is_over_) {
      last_pull_ = pending_;
    } else if (pending_) {
      core_->consumer_works(shared_runtime().executor());
    }
    pending_ = nullptr;
    return last_pull_ != nullptr || !core_->ready().empty();
  }

  /// Calls `callback` when `is_ready` is worth asking again.
  void pull_then(nb::handle callback) {
    is_ready() ? call_quietly(callback) : pull()->on_done(callback);
  }

  std::string saved() {
    std::optional<in_use> mine;
    if (user_ != std::this_thread::get_id()) {  // Otherwise a signal's handler calls it in a wait.
      mine.emplace(*this);
    }
    end_pull();
    if (core_) {
      return core_->checkpoint().to_string();
    }
    if (!last_checkpoint_) {
      std::rethrow_exception(refusal_);
    }
    return last_checkpoint_->to_string();
  }

  [[nodiscard]] nb::object stats() const {
    const shared_core& running = core_ ? core_ : lent_;
    return stats_object(running ? running->stats() : last_stats_);
  }

  void drain() const {
    if (const shared_core& running = core_ ? core_ : lent_) {
      running->drain();
    }
  }

  /// The rest of its elements, for a sink. Until `take_back`, only `drain` and `stats` work.
  chain lend() {
    const in_use mine(*this);
    end_pull();
    if (!core_ || is_closed_) {
      throw usage_error("the stream must be open, but has ended or been closed");
    }
    pending_ = last_pull_ = nullptr;
    lent_ = std::exchange(core_, nullptr);
    refusal_ = std::make_exception_ptr(checkpoint_error(
        "a stream that a writer reads has a checkpoint only once that has succeeded"));
    // A traceback may hold the chain, and the core may hold the traceback.
    const auto start = [core = std::weak_ptr(lent_)] {
      shared_core alive = core.lock();
      return alive ? std::make_unique<stream_pass>(std::move(alive)) : throw cancelled();
    };
    detail::stage_recipe made = *detail::generate_recipe(lent_->ready().type(), start, false);
    made.live = true;
    made.refusal = "it needs a reader to resume, but the stream is already open; pass its reader";
    return {detail::share(std::move(made)), kind_};
  }

  /// After a failure the sink may still be stopping, so the core is left to it.
  void take_back(bool has_succeeded) {
    last_stats_ = lent_->stats();
    core_ = has_succeeded ? lent_ : nullptr;
    lent_ = nullptr;
  }

  [[nodiscard]] bool has_failed() const noexcept { return has_failed_; }

  /// Nothing if it has been closed before, or belongs to a parent process.
  std::optional<operation> close() {
    if (origin_.inherited() || is_exiting()) {
      return std::nullopt;
    }
    if (std::exchange(is_closed_, true) || !core_) {
      return std::nullopt;
    }
    if (const std::shared_ptr<operation> pending = pending_) {
      pending->cancel();
    }
    if (is_pulling()) {
      refusal_ = std::make_exception_ptr(checkpoint_error("the stream was closed within a wait"));
      last_stats_ = std::exchange(core_, nullptr)->stats();
      return std::nullopt;
    }
    const shared_core core = core_;
    retire();
    return operation(close_core(core));
  }

 private:
  using shared_core = std::shared_ptr<detail::stream_core>;

  class in_use {
   public:
    explicit in_use(python_stream& stream) : user_(stream.user_) {
      if (stream.origin_.inherited()) {
        detail::throw_inherited();
      }
      if (user_ != std::thread::id()) {
        throw usage_error("a stream serves one thread at a time, but another is waiting for it");
      }
      user_ = std::this_thread::get_id();
    }
    in_use(const in_use&) = delete;
    in_use& operator=(const in_use&) = delete;
    ~in_use() { user_ = {}; }

   private:
    std::thread::id& user_;
  };

  /// Sets `is_over` at the end or a failure, but not if only this wait was cancelled.
  static task<void> refill(shared_core core, std::shared_ptr<bool> is_over) {
    const detail::fiber& self = co_await detail::this_fiber();
    try {
      const bool more = co_await core->refill();
      *is_over = !more;
    } catch (const cancelled&) {
      *is_over = !self.cancel_requested();
      throw;
    } catch (...) {
      *is_over = true;
      throw;
    }
  }

  static task<void> close_core(shared_core core) { co_await core->close(); }

  [[nodiscard]] bool is_pulling() const { return pending_ && !pending_->is_done(); }

  /// One is under way after an interruption, or for an `async for`.
  void end_pull() {
    while (core_ && is_pulling()) {
      const std::shared_ptr<operation> pending = pending_;
      pending->cancel();
      pending->wait();
    }
  }

  std::shared_ptr<operation> pull() {
    if (!pending_) {
      core_->consumer_rests(shared_runtime().executor());
      pending_ = std::make_shared<operation>(refill(core_, is_over_), nullptr,
                                             std::exchange(has_started_, true) && ends_in_queue_);
    }
    return pending_;
  }

  /// Lets go of the core. A failure in it would keep its traceback alive, unseen by the collector.
  void retire() {
    try {
      last_checkpoint_ = core_->checkpoint();
    } catch (const error&) {
      refusal_ = std::current_exception();
    }
    last_stats_ = core_->stats();
    core_ = nullptr;
    pending_ = nullptr;
    last_pull_ = nullptr;
  }

  detail::process_origin origin_;
  element_kind kind_;
  bool ends_in_queue_;  // After the first, a pull only takes from that, and needs no other thread.
  bool has_started_ = false;
  std::uint64_t epoch_ = 0;
  shared_core core_;
  shared_core lent_;
  std::shared_ptr<operation> pending_;
  std::shared_ptr<operation> last_pull_;  // It has met the end or a failure.
  std::shared_ptr<bool> is_over_ = std::make_shared<bool>(false);
  exporter to_python_;
  std::thread::id user_;
  bool is_closed_ = false;
  bool has_failed_ = false;
  std::optional<checkpoint> last_checkpoint_;
  std::exception_ptr refusal_;
  stream_stats last_stats_;
};

std::string merge_checkpoints(const std::vector<std::string>& texts) {
  std::vector<checkpoint> ranks;
  ranks.reserve(texts.size());
  for (const std::string& each : texts) {
    ranks.push_back(checkpoint::parse(each));
  }
  return checkpoint::merge(ranks).to_string();
}

}  // namespace

void bind_stream(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<trace>(module, "Trace", R"(A timeline of what each stage did, for Perfetto.

>>> trace = levada.Trace()
>>> list(levada.range(2).open(trace=trace))
[0, 1])")
      .def(
          "__init__",
          [](trace* self, std::uint64_t max_spans) { new (self) trace({.max_spans = max_spans}); },
          nb::kw_only(), "max_spans"_a = trace_options().max_spans.value())
      .def("to_json", &trace::to_json, R"(The timeline in the Trace Event Format.

>>> text = levada.Trace().to_json())");

  nb::class_<python_stream>(module, "Core")
      .def(nb::init<const chain&, std::optional<std::uint64_t>, const std::optional<std::string>&,
                    std::optional<std::uint64_t>, const trace*>(),
           "source"_a, "epoch"_a.none(), "checkpoint"_a.none(), "memory_limit"_a.none(),
           "trace"_a.none())
      .def("next", &python_stream::next)
      .def("is_ready", &python_stream::is_ready)
      .def("pull_then", &python_stream::pull_then)
      .def("checkpoint", &python_stream::saved)
      .def("stats", &python_stream::stats)
      .def("drain", &python_stream::drain)
      .def("epoch", &python_stream::epoch)
      .def("lend", &python_stream::lend)
      .def("take_back", &python_stream::take_back)
      .def("has_failed", &python_stream::has_failed)
      .def("close", &python_stream::close);

  module.def("merge_checkpoints", &merge_checkpoints);
}

}  // namespace levada::python
