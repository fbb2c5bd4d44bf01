#include <algorithm>

#include <fmt/format.h>

#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/read_ahead.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/batch.hpp>

#include "stages/background_fill.hpp"
#include "stages/order/selected_stage.hpp"

namespace levada::detail {
namespace {

/// With fewer, the task that makes the batches is seldom the limit, and handing over only costs.
constexpr std::uint64_t least_threads_to_gather = 3;

/// What each thread may have of batches that are made ahead.
constexpr std::uint64_t bytes_ahead_for_each_thread = std::uint64_t{1} << 20U;

/// The elements of a batch that another task is to gather.
struct loose_batch {
  run elements;
  std::size_t bytes = 0;

  [[nodiscard]] std::size_t byte_size() const noexcept { return bytes; }
};

struct batch_rule {
  batcher gather;  // Null to make a `loose_batch`.
  std::uint64_t size;
  batch_options options;

  /// Makes a batch of the first `count` elements, and consumes them even if that fails.
  void emit(run& elements, std::size_t count, run& out) const {
    if (gather == nullptr) {
      loose_batch made{run(elements.type()), elements.bytes(0, count)};
      elements.move_to(made.elements, count);
      out.emplace<loose_batch>(std::move(made));
      return;
    }
    try {
      gather(elements, count, out);
    } catch (...) {
      elements.drop(count);
      throw;
    }
    elements.drop(count);
  }
};

/// Saves its size, so that a resume with another one knows how far the old batches went.
class batch_stage final : public stage {
 public:
  /// `shown` is how the batch that the user wrote is opened, of which this may be only a part.
  batch_stage(const opening& how, const opening& shown, const batch_rule& rule)
      : stage(how), rule_(rule), held_(*recipe().input().type) {
    const saved_state saved(how.from);
    stage_pauses* const pauses = load_pauses();
    position start = saved.input();
    if (how.from.clean && start.reported == 0) {
      const std::uint64_t saved_size = saved.exists() ? saved.number(0) : rule.size;
      start = after_batches(start, saved_size, pauses);
      arrive();
    }
    add_input(shown.input(0, start)).keep_history();
  }

 private:
  /// Moves `start`, which is the input's position at the mark, past the batches made since then.
  [[nodiscard]] position after_batches(position start, std::uint64_t size,
                                       stage_pauses* pauses) const {
    const position& from = how().from;
    std::uint64_t next = from.ordinal - from.distance();
    for (; pauses != nullptr && next < from.ordinal && pauses->any_holds(next); ++next) {
      const std::uint64_t room = pauses->room(0, saturating_sum(start.ordinal, 1), next);
      start = start.after(std::min(size, saturating_sum(room, 1)));
    }
    return start.after(saturating_product(from.ordinal - next, size));
  }

  /// A run of the input makes only a few batches, so it takes several where that cannot be noticed.
  task<void> produce(run& out, std::size_t demand) override {
    run& in = input().ready();
    bool more = true;
    std::size_t bytes = 0;
    do {
      while (more && held_.size() + in.size() < rule_.size) {
        hold(in.size());
        const std::uint64_t wanted = saturating_product(demand - out.size(), rule_.size);
        more = co_await fill_or_pause(input(), wanted - held_.size());
      }
      const std::size_t before = out.size();
      emit_ready(in, out, demand);
      more = more && recipe().only_reads_files && out.size() < demand;
      bytes += more ? out.bytes(before, out.size() - before) : 0;
    } while (more && bytes < out.byte_limit());
  }

  void emit_ready(run& in, run& out, std::size_t demand) {
    if (!held_.empty()) {
      hold(std::min(rule_.size - held_.size(), in.size()));
      if (held_.size() < rule_.size && rule_.options.drop_remainder) {
        held_.clear();
      } else {
        rule_.emit(held_, held_.size(), out);
      }
    }
    while (out.size() < demand && in.size() >= rule_.size) {
      rule_.emit(in, rule_.size, out);
    }
  }

  void hold(std::size_t count) {
    if (held_.empty()) {
      oldest_ = input().ordinal();
    }
    input().ready().move_to(held_, count);
  }

  position save(std::uint64_t ordinal) override {
    return mark_at(ordinal, {rule_.size},
                   {input().where(held_.empty() ? input().ordinal() : oldest_)});
  }

  bool reset(const saved_state& /*saved*/) override {
    held_.clear();
    return true;
  }

  batch_rule rule_;
  run held_;
  std::uint64_t oldest_ = 0;
};

/// Saves the position of the first element that is in no batch yet.
class timed_batch_stage final : public stage {
 public:
  timed_batch_stage(const opening& how, const batch_rule& rule, duration timeout)
      : stage(how),
        rule_(rule),
        timeout_(timeout),
        held_(*recipe().input().type),
        fill_(*context().executor) {
    add_input(how.input(0, saved_state(how.from).input()));
  }

 private:
  task<void> produce(run& out, std::size_t /*demand*/) override {
    // A batch that became due while the consumer was away still gathers what is at hand.
    const time_point earliest = context().executor->now() + std::chrono::microseconds(100);
    auto outcome = background_fill::outcome::ready;
    while (held_.size() < rule_.size && outcome == background_fill::outcome::ready) {
      const time_point deadline = held_.empty() ? time_point::max() : std::max(deadline_, earliest);
      outcome = co_await fill_.until(deadline, input(), rule_.size - held_.size());
      if (outcome == background_fill::outcome::ready) {
        if (held_.empty()) {
          deadline_ = deadline_after(fill_.arrival(), timeout_);
          oldest_ = input().where();
        }
        run& in = input().ready();
        in.move_to(held_, std::min(rule_.size - held_.size(), in.size()));
      }
    }
    if (outcome == background_fill::outcome::ended && rule_.options.drop_remainder) {
      held_.clear();
    }
    if (!held_.empty()) {
      rule_.emit(held_, held_.size(), out);
    }
  }

  position save(std::uint64_t ordinal) override {
    return mark_at(ordinal, {}, {held_.empty() ? fill_.where(input()) : oldest_});
  }

  task<void> stop() override { return fill_.stop(); }

  batch_rule rule_;
  duration timeout_;
  run held_;
  position oldest_;
  time_point deadline_;
  background_fill fill_;
};

/// Batch i is the elements from i times the size.
class selected_batch_stage final : public stage {
 public:
  selected_batch_stage(const opening& how, const batch_rule& rule)
      : stage(how),
        rule_(rule),
        total_(known_size(recipe().input())),
        picks_(how.picks),
        held_(*recipe().input().type) {
    add_input(
        how.input_selected(0,
                           [batches = how.picks, size = rule.size, total = total_, next = address(),
                            end = std::uint64_t{0}]() mutable -> std::optional<address> {
                             if (next.index == end) {
                               const std::optional<address> batch = batches();
                               if (!batch) {
                                 return std::nullopt;
                               }
                               next = {batch->index * size, batch->path};
                               end = next.index + std::min(size, total - next.index);
                             }
                             return address{next.index++, next.path};
                           }));
  }

 private:
  task<void> produce(run& out, std::size_t demand) override {
    const std::optional<address> batch = picks_();
    if (!batch) {
      co_return;
    }
    const std::uint64_t count = std::min(rule_.size, total_ - (batch->index * rule_.size));
    const std::uint64_t end = input().ordinal() + count;
    std::exception_ptr failure;
    try {
      for (bool more = true; more && held_.size() < count;) {
        more = co_await fill_or_pause(input(), saturating_product(demand, count) - held_.size());
        run& in = input().ready();
        in.move_to(held_, std::min(count - held_.size(), in.size()));
      }
    } catch (...) {
      failure = std::current_exception();
    }
    if (failure) {
      held_.clear();
      co_await input().skip(end - input().ordinal());
      std::rethrow_exception(failure);
    }
    if (held_.size() < count && rule_.options.drop_remainder) {
      held_.clear();  // It was drained.
    }
    if (!held_.empty()) {
      rule_.emit(held_, held_.size(), out);
    }
  }

  batch_rule rule_;
  std::uint64_t total_;
  selection picks_;
  run held_;
};

element_work gathering(const batch_rule& rule) {
  element_work work;
  work.plain = [rule](run& in, run& out, std::size_t count, const std::uint64_t* /*keys*/,
                      call_gate& /*gate*/) {
    for (; count != 0; --count) {
      auto next = in.take<loose_batch>();
      rule.emit(next.elements, next.elements.size(), out);
    }
  };
  return work;
}

/// Opens a batch in two parts: one task cuts the input into loose batches, and several `gather`
/// those. Its positions are those of the first part, and so the same as if it were whole.
std::unique_ptr<stage> open_in_two_parts(const opening& how, batch_rule rule,
                                         const element_work& gather, std::uint64_t threads) {
  rule.gather = nullptr;
  stage_recipe cutting = *how.recipe;
  cutting.type = &run_type_of<loose_batch>;
  cutting.open = opener<batch_stage>(how, rule);
  opening part = how;
  part.recipe = std::make_shared<const stage_recipe>(std::move(cutting));
  part.counters = nullptr;
  part.from.reported = 0;
  return open_read_ahead(how, part,
                         {.most_bytes = threads * bytes_ahead_for_each_thread,
                          .parallel = automatic,
                          .work = &gather});
}

}  // namespace

shared_recipe batch_recipe(const shared_recipe& input, const run_type& output, batcher gather,
                           std::uint64_t size, const batch_options& options) {
  if (input->rows && !options.timeout) {
    return batch_recipe(input->rows, output, input->gather_rows, size, options);
  }
  const batch_rule rule{
      .gather = gather, .size = at_least_one(size, "batch's size"), .options = options};
  stage_recipe made("batch", output, {input});
  made.arguments = fmt::format("{}{}", size, options.drop_remainder ? ", drop_remainder" : "");
  made.holds_nothing = true;
  if (options.timeout) {
    made.arguments += ", timeout";
    made.varies = made.stepwise = true;
    made.open = opener<timed_batch_stage>(rule, *options.timeout);
    return share(std::move(made));
  }
  made.role = identity_role::batch;
  made.skip_is_costly = made.skip_is_costly || made.has_calls;
  made.indexed = input->indexed;
  made.size = [input, rule]() -> std::optional<std::uint64_t> {
    const std::optional<std::uint64_t> total = size_of(*input);
    if (!total) {
      return std::nullopt;
    }
    return (*total / rule.size) + (*total % rule.size != 0 && !rule.options.drop_remainder ? 1 : 0);
  };
  made.only_reads_files = input->only_reads_files;
  made.advice = made.only_reads_files ? "give the runtime more threads" : nullptr;
  made.open = [rule, work = gathering(rule)](const opening& how) -> std::unique_ptr<stage> {
    if (how.picks) {
      return std::make_unique<selected_batch_stage>(how, rule);
    }
    const std::uint64_t threads = how.context->executor->concurrency() / how.side_by_side;
    if (how.recipe->only_reads_files && threads >= least_threads_to_gather) {
      return open_in_two_parts(how, rule, work, threads);
    }
    return std::make_unique<batch_stage>(how, how, rule);
  };
  return share(std::move(made));
}

}  // namespace levada::detail
