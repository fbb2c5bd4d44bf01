#include <fmt/format.h>

#include <levada/formats/writer.hpp>

#include "formats/writing/block_store.hpp"
#include "formats/writing/spooled_store.hpp"

namespace levada {

class writer::state {
 public:
  explicit state(detail::output_plan plan)
      : plan_(std::move(plan)), cutter_(plan_, {}, false), store_(plan_) {
    if (plan_.resumable()) {
      throw usage_error(
          detail::the_option("checkpoint") +
          " needs a reader to resume; use write_jsonl or its like instead of a writer");
    }
    if (plan_.spooled()) {
      spooled_.emplace(plan_);
    }
  }

  task<void> write(const record& element) {
    if (phase_ != phase::ready) [[unlikely]] {
      co_await begin();
    }
    if (add(element)) {
      co_await store();
    }
  }

  task<void> write_own(record element) { co_await write(element); }

  task<void> write(const record_batch& batch) {
    co_await begin();
    std::string refusal;
    std::size_t refused = 0;
    const std::vector<record> records = batch.to_records();
    for (const record& element : records) {
      bool due = false;
      try {
        due = add(element);
      } catch (const data_error& cause) {
        refusal = refused++ == 0 ? detail::marked_message(cause) : refusal;
      }
      if (due) {
        co_await store();
      }
    }
    if (refused != 0) {
      throw data_error(fmt::format("{} (left out: {} of the batch's {} records)", refusal, refused,
                                   records.size()));
    }
  }

  task<void> write_all(detail::write_source records) {
    co_await begin();
    open_options where;
    where.memory_limit = plan_.options.memory_limit;
    const std::function<task<bool>(detail::run&)> take = [&](detail::run& ready) -> task<bool> {
      while (const detail::encoded_record* const next = records.take(ready)) {
        co_await write(next->element);
      }
      co_return true;
    };
    co_await detail::consume_runs(records.open(where), take);
  }

  task<void> flush() {
    co_await begin();
    if (store_.in_place() && !cutter_.empty()) {
      co_await store();
    }
  }

  task<write_summary> close() {
    if (phase_ != phase::closed) {
      co_await begin();
      phase_ = phase::busy;
      task<void> ending = spooled_ ? spooled_->finish(nullptr) : store_block(cutter_.cut_last());
      co_await std::move(ending);
      phase_ = phase::closed;
    }
    co_return spooled_ ? spooled_->summary() : store_.summary();
  }

 private:
  /// A failure or a cancellation leaves it `busy` for good.
  enum class phase : unsigned char { fresh, ready, busy, closed };

  task<void> begin() {
    if (phase_ == phase::closed) {
      throw usage_error(plan_.name() + ": the writer is closed");
    }
    if (phase_ == phase::busy) {
      throw usage_error(plan_.name() +
                        ": an earlier call of the writer has failed, or has not ended yet");
    }
    if (phase_ == phase::fresh) {
      phase_ = phase::busy;
      task<void> opening = spooled_ ? spooled_->open() : store_.open();
      co_await std::move(opening);
      phase_ = phase::ready;
    }
  }

  /// Gives whether `store` is due.
  bool add(const record& element) {
    return spooled_ ? spooled_->add(element) : cutter_.add(element);
  }

  task<void> store() {
    phase_ = phase::busy;
    task<void> storing = spooled_ ? spooled_->store(nullptr) : store_block(cutter_.cut());
    co_await std::move(storing);
    phase_ = phase::ready;
  }

  task<void> store_block(detail::output_block block) {
    co_await store_.store(std::span(&block, 1));
  }

  detail::output_plan plan_;
  detail::block_cutter cutter_;
  detail::block_store store_;
  std::optional<detail::spooled_store>
      spooled_;  // If there is one, it takes the place of those two.
  phase phase_ = phase::fresh;
};

writer::writer(output_format format, std::string path, write_options options)
    : state_(std::make_unique<state>(detail::output_plan(format, std::move(path), options))) {}

writer::writer(std::shared_ptr<const batch_format> format, std::string path, write_options options)
    : state_(std::make_unique<state>(
          detail::output_plan(std::move(format), std::move(path), options))) {}

writer::writer(writer&& other) noexcept = default;
writer& writer::operator=(writer&& other) noexcept = default;
writer::~writer() = default;

writer::state& writer::open_state() const {
  if (!state_) {
    throw usage_error("this writer was moved from");
  }
  return *state_;
}

task<void> writer::write(const record& element) { return open_state().write(element); }

task<void> writer::write(std::string_view text) {
  return open_state().write_own(record().set("text", text));
}

task<void> writer::write(const record_batch& batch) { return open_state().write(batch); }

task<void> writer::write(detail::write_source source) {
  return open_state().write_all(std::move(source));
}

task<void> writer::flush() { return open_state().flush(); }

task<write_summary> writer::close() { return open_state().close(); }

}  // namespace levada
