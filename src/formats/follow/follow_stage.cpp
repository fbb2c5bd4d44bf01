// The stage reads only when it is asked. A task beside it looks at the log after every change, so
// that a rotation is seen even while the consumer is busy.

#include "formats/follow/follow_stage.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include <levada/async/detail/fiber_group.hpp>
#include <levada/async/offload.hpp>
#include <levada/async/time.hpp>
#include <levada/io/detail/storage.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/stage.hpp>

#include "formats/follow/file_watch.hpp"
#include "formats/follow/log_chain.hpp"
#include "formats/follow/log_cutter.hpp"
#include "formats/reading/file_error.hpp"
#include "io/patterns.hpp"

namespace levada::detail {
namespace {

/// So that a busy log is not looked at after each of its writes.
constexpr std::chrono::milliseconds least_time_between_looks{5};

/// How much of what the first file has at the start shows how it is written.
constexpr std::uint64_t header_sample_bytes = std::uint64_t{64} << 10U;

/// What a checkpoint holds: a place in a generation, and how many elements after it are used up.
struct follow_state {
  generation_mark file = {};
  text_place place = {};
  std::uint64_t used = 0;
  std::string inferred = {};

  /// The order is a stored format.
  template <class State, class Visit>
  static void for_each_number(State& state, Visit visit) {
    auto& file = state.file;
    for (auto* const number : {&state.used,
                               &state.place.offset,
                               &state.place.lines,
                               &state.place.start,
                               &state.place.sample_end,
                               &file.id.inode,
                               &file.id.born,
                               &file.content.size,
                               &file.content.start,
                               &file.content.end,
                               &file.older.facts.id.inode,
                               &file.older.facts.id.born,
                               &file.older.facts.modified,
                               &file.older.content.size,
                               &file.older.content.start,
                               &file.older.content.end,
                               &file.previous_id.inode,
                               &file.previous_id.born,
                               &file.previous_content.size,
                               &file.previous_content.start,
                               &file.previous_content.end}) {
      visit(*number);
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> to_numbers() const {
    std::vector<std::uint64_t> numbers;
    for_each_number(*this, [&](std::uint64_t number) { numbers.push_back(number); });
    numbers.insert(numbers.end(), {place.abandoned ? 1U : 0U, inferred.size()});
    for (std::size_t at = 0; at < inferred.size(); ++at) {
      numbers.resize(numbers.size() + (at % 8 == 0 ? 1 : 0));
      numbers.back() |= std::uint64_t{static_cast<unsigned char>(inferred[at])} << (at % 8 * 8);
    }
    return numbers;
  }

  static follow_state from(const saved_state& saved) {
    follow_state state;
    std::size_t index = 0;
    for_each_number(state, [&](std::uint64_t& number) { number = saved.number(index++); });
    state.place.abandoned = saved.number(index++) != 0;
    const std::uint64_t letters = saved.number(index++);
    for (std::uint64_t at = 0; at < letters; ++at) {
      state.inferred += static_cast<char>(saved.number(index + (at / 8)) >> (at % 8 * 8));
    }
    const std::uint64_t size = state.file.content.size;
    require_valid_state(state.place.start <= state.place.offset && state.place.offset <= size &&
                        state.place.sample_end <= size &&
                        std::max({size, state.file.previous_content.size,
                                  state.file.older.content.size}) <= INT64_MAX);
    return state;
  }
};

/// What all streams of one reader share.
class followed_log {
 public:
  followed_log(std::string file, std::shared_ptr<const file_format> given, file_settings options)
      : path(std::move(file)), format(std::move(given)), settings(std::move(options)) {}

  /// Notes which generation a stream starts with. Its first mark must name that: otherwise a
  /// resume after a rotation would count its way into another file.
  task<void> prepare() {
    const auto look = [this] { return log_chain::present(path); };
    const generation_mark present = co_await levada::offload(look);
    const std::lock_guard lock(mutex_);
    start_.file = present;
    start_.place.sample_end = std::min(
        present.content.size, format->needs_sample() ? settings.infer_bytes : header_sample_bytes);
  }

  [[nodiscard]] follow_state start() {
    const std::lock_guard lock(mutex_);
    return start_;
  }

  const std::string path;
  const std::shared_ptr<const file_format> format;
  const file_settings settings;

 private:
  std::mutex mutex_;
  follow_state start_;
};

class follow_stage final : public stage {
 public:
  follow_stage(const opening& how, std::shared_ptr<followed_log> log)
      : stage(how),
        log_(std::move(log)),
        state_(how.from.mark ? follow_state::from(saved_state(how.from)) : log_->start()),
        block_bytes_(std::min(log_->settings.block_bytes,
                              std::max<std::uint64_t>(context().memory.limit() / 32, 1024))),
        chain_(log_->path, state_.file, log_->settings.max_window_bytes),
        cutter_(log_->format, log_->settings, log_->path, state_.inferred, block_bytes_),
        name_(log_->path),
        held_(context().memory),
        watcher_(*context().executor) {
    state_.used = saturating_sum(state_.used, how.from.distance());
    cutter_.open(state_.place);
    arrive();
  }

 private:
  using sequel = log_block::sequel;

  task<void> produce(run& out, std::size_t demand) override {
    if (!std::exchange(watching_, true)) {
      watcher_.spawn(watch());
    }
    while (!draining()) {
      if (give(out, demand)) {
        co_return;
      }
      if (!cut()) {
        co_await read_on();
      }
    }
  }

  /// False once the split is used up. A resume first passes over what it had given of it.
  bool give(run& out, std::size_t demand) {
    while (!runs_.empty()) {
      log_run& first = runs_.front();
      const bool passing = passed_ < state_.used;
      const std::size_t count =
          std::min<std::uint64_t>(first.records.size(), passing ? state_.used - passed_ : demand);
      if (count == 0 && !first.failure) {
        runs_.pop_front();
        continue;
      }
      if (!passing && passed_ == 0) {
        save_now();  // This mark knows more of the file than the last.
      }
      passed_ += std::max<std::size_t>(count, 1);
      state_.used = std::max(state_.used, passed_);
      const std::exception_ptr failure =
          count == 0 ? std::exchange(first.failure, nullptr) : nullptr;
      if (passing) {
        first.records.drop(count);
      } else if (failure) {
        std::rethrow_exception(failure);
      } else {
        first.records.move_to(out, count);
        return true;
      }
    }
    state_.used -= std::exchange(passed_, 0);
    state_.place = cutter_.place();
    return false;
  }

  bool cut() {
    const auto next = next_ == sequel::end ? log_cutter::sequel::end
                      : next_ == sequel::idle || next_ == sequel::soon
                          ? log_cutter::sequel::nothing_yet
                          : log_cutter::sequel::more;
    bool any = false;
    try {
      any = cutter_.cut(next, name_, runs_);
    } catch (...) {
      state_.place = cutter_.place();
      fail_source(std::current_exception());
    }
    if (state_.inferred.empty()) {
      state_.inferred = cutter_.inferred();
    }
    state_.place.sample_end = cutter_.place().sample_end;
    std::uint64_t bytes = cutter_.held_bytes();
    for (const log_run& each : runs_) {
      bytes += each.records.bytes();
    }
    held_.set(bytes);
    return any;
  }

  /// Gets more bytes, or the next generation.
  task<void> read_on() {
    if (next_ == sequel::idle || next_ == sequel::soon) {
      const bool changed = co_await context().unless_drained(wait_for_change());
      if (!changed) {
        co_return;
      }
    }
    const bool has_ended = next_ == sequel::end;
    std::string missed;
    if (!has_ended) {
      missed = co_await step(false);
    }
    if (next_ == sequel::broken) {
      missed =
          marked_message(error_at({name_, true, state_.place.lines, state_.place.offset}, missed));
    }
    // It leaves before it fails, so that the mark after the failure can be resumed.
    if (has_ended || next_ == sequel::broken) {
      const std::string gap = co_await step(true);
      missed += (missed.empty() || gap.empty() ? "" : "; ") + gap;
      cutter_.open(state_.place = {});
    }
    if (!missed.empty()) {
      // Not a plain `data_error`: the records may have been sound.
      fail_source(std::make_exception_ptr(changed_file_error(missed)));
    }
  }

  /// Reads a block, or leaves the generation. Gives what was missed.
  task<std::string> step(bool leaves) {
    const time_point now = co_await levada::now();
    const auto call = [&] {
      return leaves ? chain_.leave() : chain_.read(cutter_.wanted(), block_bytes_, now);
    };
    log_block block;
    try {
      block = co_await levada::offload(call);
    } catch (const checkpoint_error& cause) {
      throw checkpoint_error(fmt::format(
          "cannot resume: {}. All that followed {}its line {} (byte {}) was missed; to go on with "
          "the present file, start without the checkpoint",
          marked_message(cause),
          state_.used == 0 ? "" : fmt::format("record {} after ", state_.used), state_.place.lines,
          state_.place.offset));
    } catch (...) {
      std::rethrow_exception(as_fatal(std::current_exception()));
    }
    state_.file = block.mark;
    name_ = std::move(block.name);
    next_ = block.next;
    cutter_.add(block.bytes);
    co_return std::move(block.missed);
  }

  task<void> wait_for_change() {
    const time_point now = co_await levada::now();
    const time_point deadline =
        next_ == sequel::soon ? now + follow_poll_interval : time_point::max();
    co_await changed_.wait_until(deadline, "a followed file to change");
  }

  task<void> watch() {
    file_watch changes(log_->path);
    for (;;) {
      bool failed = false;
      try {
        co_await changes.arm();
        const time_point now = co_await levada::now();
        const auto look = [this, now] { chain_.look(now); };
        co_await levada::offload(look);
      } catch (const cancelled&) {
        throw;
      } catch (...) {
        failed = true;  // The stage meets it too, unless it has passed by then.
      }
      changed_.set();
      co_await levada::sleep_for(failed ? follow_poll_interval : least_time_between_looks);
      if (!failed) {
        co_await changes.wait();
      }
    }
  }

  position save(std::uint64_t ordinal) override {
    return mark_at(ordinal, state_.to_numbers(), {});
  }

  task<void> stop() override { return watcher_.stop(); }

  std::shared_ptr<followed_log> log_;
  follow_state state_;
  std::uint64_t block_bytes_;
  log_chain chain_;
  log_cutter cutter_;
  std::string name_;  // Of the file that is being read.
  sequel next_ = sequel::more;

  std::deque<log_run> runs_;  // What is left of the split at `state_.place`.
  std::uint64_t passed_ = 0;  // The elements of that split that are gone.
  memory_share held_;

  bool watching_ = false;
  event changed_;
  fiber_group watcher_;
};

std::string path_to_follow(const paths& files, const file_settings& settings) {
  at_least_one(settings.max_record_bytes, the_option("max_record_bytes"));
  at_least_one(settings.max_window_bytes, the_option("max_window_bytes"));
  at_least_one(settings.infer_bytes, the_option("infer_bytes"));
  const std::string obstacle =
      settings.indexed || !settings.index_file.empty() ? the_option("indexed")
      : !settings.encoding.empty()                     ? the_option("encoding")
      : settings.infer_bytes == everything ? the_option("infer_bytes") + " for all of the input"
      : settings.cycle != 1                ? the_option("cycle")
      : settings.shuffle_seed              ? the_option("shuffle_files")
      : settings.direct                    ? the_option("direct")
      : files.world() != 1                 ? "sharding by file"
      : paths_access::storage_of(files) != local_storage() ? "any but a local file"
                                                           : "";
  if (!obstacle.empty()) {
    throw usage_error(fmt::format("{} does not go with {}", the_option("follow"), obstacle));
  }
  const std::string path = files.entries().size() == 1 ? files.entries().front() : "";
  std::error_code unknown;
  const bool is_pattern = path.find_first_of(std::string(glob_characters) + '{') != path.npos &&
                          !std::filesystem::exists(path, unknown);
  if (path.empty() || path == "-" || is_pattern) {
    throw usage_error(fmt::format("{} needs the path of one file, but is given {}",
                                  the_option("follow"),
                                  is_pattern    ? "a pattern"
                                  : path == "-" ? "standard input"
                                                : "none or several"));
  }
  return path;
}

}  // namespace

reader<record> following_reader(const paths& files, std::shared_ptr<const file_format> format,
                                file_settings settings) {
  std::string path = path_to_follow(files, settings);
  stage_recipe made("read_" + std::string(format->traits().name), run_type_of<record>, {});
  made.arguments = format->arguments();
  made.arguments += fmt::format("{}follow {}", made.arguments.empty() ? "" : ", ",
                                std::filesystem::path(path).filename().string());
  made.waits = made.forgets_start = true;
  made.advice = "the chain waits for the file to grow";
  const auto log =
      std::make_shared<followed_log>(std::move(path), std::move(format), std::move(settings));
  made.prepare = [log](const opening& /*how*/) { return log->prepare(); };
  made.open = opener<follow_stage>(log);
  return reader_of<record>(share(std::move(made)));
}

}  // namespace levada::detail
