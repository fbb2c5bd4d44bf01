// Each consumer has a channel that holds one run, so a tee holds at most two runs for each.

#include <algorithm>
#include <atomic>

#include <levada/async/race.hpp>
#include <levada/channel/select.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/tee.hpp>

namespace levada::detail {
namespace {

struct tee_branch {
  receiver<run> runs;
  std::atomic<bool> opened{false};
  std::atomic<bool> saw_failure{false};
};

class branch_stage final : public stage {
 public:
  branch_stage(const opening& how, std::shared_ptr<tee_branch> branch)
      : stage(how), branch_(std::move(branch)), at_hand_(*recipe().type) {
    if (branch_->opened.exchange(true)) {
      throw usage_error("a reader from tee can be opened only once; put a cache after it");
    }
  }

 private:
  task<void> produce(run& out, std::size_t demand) override {
    if (at_hand_.empty() && !broken_) {
      try {
        std::optional<run> next = co_await next_run();
        if (next) {
          at_hand_ = std::move(*next);
        }
      } catch (...) {
        broken_ = true;
        branch_->saw_failure.store(!holds<cancelled>(std::current_exception()));
        fail_source(std::current_exception());
      }
    }
    at_hand_.move_to(out, std::min(demand, at_hand_.size()));
  }

  task<std::optional<run>> next_run() {
    if (how().drainable && !draining()) {
      auto chosen = co_await levada::select(branch_->runs.receive(), context().drained().receive());
      if (std::get<0>(chosen)) {
        co_return std::move(*std::get<0>(chosen));
      }
    }
    if (draining()) {
      branch_->runs.close();
    }
    co_return co_await branch_->runs.receive();
  }

  /// The other consumers need not wait for this one to return.
  task<void> stop() override {
    branch_->runs.close();
    co_return;
  }

  std::shared_ptr<tee_branch> branch_;
  run at_hand_;
  bool broken_ = false;
};

class tee_run {
 public:
  tee_run(stream_core& source, copier copy) noexcept
      : source_(source), type_(source.ready().type()), copy_(copy) {}

  task<void> serve(const std::vector<tee_consumer>& consumers) {
    std::vector<task<void>> work;
    for (const tee_consumer& each : consumers) {
      auto [to, from] = levada::make_channel<run>(1);
      senders_.push_back(std::move(to));
      branches_.push_back(std::make_shared<tee_branch>(std::move(from)));
      work.push_back(consume(each, branches_.back()));
    }
    // The source may be idle for ever, so its feed is cancelled once the consumers are done.
    std::exception_ptr failure;
    try {
      co_await levada::race(levada::all(std::move(work)), feed());
    } catch (...) {
      failure = std::current_exception();
    }
    co_await source_.close();
    const auto has_seen = [](const auto& branch) { return branch->saw_failure.load(); };
    if (failure || std::ranges::any_of(branches_, has_seen)) {
      std::rethrow_exception(failure ? failure : source_failure_);
    }
  }

 private:
  task<void> consume(const tee_consumer& consumer, std::shared_ptr<tee_branch> branch) {
    stage_recipe made("tee", type_, {});
    made.waits = true;
    made.refusal = "a reader from tee cannot be read again";
    made.advice = "speed up the tee's source, or its slowest consumer";
    made.open = opener<branch_stage>(branch);
    co_await consumer(share(std::move(made)));
    branch->runs.close();
  }

  /// Ends only by its cancellation.
  task<void> feed() {
    const std::function<task<bool>(run&)> take = [this](run& ready) { return hand_out(ready); };
    try {
      co_await source_.consume(take);
    } catch (const cancelled&) {
      throw;
    } catch (...) {
      source_failure_ = std::current_exception();
    }
    for (const sender<run>& each : senders_) {
      source_failure_ ? each.fail(source_failure_) : each.close();
    }
    event never;
    co_await never.wait("the consumers of a tee");
  }

  task<bool> hand_out(run& ready) {
    std::erase_if(senders_, [](const sender<run>& each) { return each.closed(); });
    for (const sender<run>& each : senders_) {
      run own(ready.type());
      &each == &senders_.back() ? ready.move_to(own, ready.size())
                                : copy_(ready, 0, ready.size(), own);
      [[maybe_unused]] const bool is_open = co_await each.send(std::move(own));
    }
    co_return !senders_.empty();
  }

  stream_core& source_;
  const run_type& type_;  // Read once, since the feed changes the run while consumers start.
  copier copy_;
  std::vector<sender<run>> senders_;
  std::vector<std::shared_ptr<tee_branch>> branches_;
  std::exception_ptr source_failure_;
};

}  // namespace

task<void> run_tee(stream_core& source, copier copy, std::vector<tee_consumer> consumers) {
  tee_run shared(source, copy);
  co_await shared.serve(consumers);
}

}  // namespace levada::detail
