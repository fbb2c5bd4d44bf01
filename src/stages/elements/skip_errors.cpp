#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/skip_errors.hpp>

#include "reader/counters.hpp"

namespace levada::detail {
namespace {

/// Saves how many errors it has dropped, or `automatic` once it has ended with one of its own.
/// The limit may differ after a resume.
class skip_errors_stage final : public stage {
 public:
  skip_errors_stage(const opening& how, awaited_report report, std::uint64_t limit,
                    skipped_errors dropped)
      : stage(how),
        report_(std::move(report)),
        limit_(limit),
        dropped_(dropped),
        errors_(errors_in(saved_state(how.from))),
        works_ahead_(recipe().stepwise && recipe().needs_long_runs && !recipe().live &&
                     !context().shortcuts) {
    opening input_how = how.input(0, saved_state(how.from).input());
    input_how.skipped = std::max(how.skipped, dropped);
    input_how.paired = false;
    add_input(input_how);
    if (how.from.distance() == 0) {
      arrive();  // So even the first run has a mark.
    }
  }

 private:
  static std::uint64_t errors_in(const saved_state& saved) {
    const std::uint64_t errors = saved.number(0);
    require_valid_state(errors == automatic || errors < automatic / 2);
    return errors;
  }

  task<void> produce(run& out, std::size_t demand) override {
    while (errors_ != automatic) {
      std::exception_ptr failure;
      try {
        co_await input().fill(works_ahead_ ? context().executor->longest_run() : demand);
        input().ready().move_to(out, std::min(demand, input().ready().size()));
        co_return;
      } catch (...) {
        failure = std::current_exception();
      }
      if (drop(failure)) {
        co_await report(cause_of(failure));
      }
      note_shortcut();
      save_now();  // A resume then starts after the error, and any that its replay meets is new.
    }
  }

  /// Counts a failure, and says whether it is to be reported.
  bool drop(const std::exception_ptr& failure) {
    if (!is_skipped(failure, dropped_)) {
      std::rethrow_exception(failure);
    }
    if (++errors_ > limit_) {
      errors_ = automatic;
      fail_source(std::make_exception_ptr(data_error(
          fmt::format("skip_errors has dropped its .limit of {} errors, and here is one more: {}",
                      limit_, marked_message(cause_of(failure))))));
    }
    // Without a mark, a later `skip` or `shard` has opened it here, and wants nothing before that.
    return !replaying() || how().from.mark || must_report(failure);
  }

  task<void> report(std::exception_ptr cause) {
    if (how().counters != nullptr) {
      how().counters->errors.add(1);
    }
    if (!holds<std::exception>(cause)) {
      cause = std::make_exception_ptr(error(message_of(cause)));
    }
    try {
      task<void> reporting = report_(cause, gate());
      co_await std::move(reporting);
    } catch (...) {
      errors_ = automatic;
      fail_source(std::current_exception());
    }
  }

  position save(std::uint64_t ordinal) override {
    return mark_at(ordinal, {errors_}, {input().where()});
  }

  bool reset(const saved_state& saved) override {
    errors_ = errors_in(saved);
    return true;
  }

  awaited_report report_;
  std::uint64_t limit_;
  skipped_errors dropped_;
  std::uint64_t errors_;
  // It hands on single elements, but an interpreter must not be called for each.
  bool works_ahead_;
};

task<void> report_at_once(const error_report& report, std::exception_ptr failure, call_gate& gate) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& cause) {
    through_gate(gate, [&] { report(cause); });
  }
  co_return;
}

}  // namespace

void report_on_standard_error(const std::exception& failure) {
  std::fputs(fmt::format("levada: skipped: {}\n", failure.what()).c_str(), stderr);
}

shared_recipe skip_errors_recipe(const shared_recipe& input, error_report report,
                                 skip_errors_options options) {
  return skip_errors_awaited_recipe(
      input,
      [report = std::move(report)](std::exception_ptr failure, call_gate& gate) {
        return report_at_once(report, std::move(failure), gate);
      },
      options);
}

shared_recipe skip_errors_awaited_recipe(const shared_recipe& input, awaited_report report,
                                         skip_errors_options options) {
  stage_recipe made("skip_errors", input);
  made.reads_what_it_skips();
  made.holds_nothing = true;
  // A replay that dropped other elements than the first pass would end at another element.
  made.stepwise = made.stepwise || (made.awaits_calls && !options.only_data_errors);
  made.open = opener<skip_errors_stage>(
      std::move(report), std::min(options.limit.value(), automatic - 1),
      options.only_data_errors ? skipped_errors::data : skipped_errors::all);
  return share(std::move(made));
}

}  // namespace levada::detail
