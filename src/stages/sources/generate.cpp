#include <levada/stages/generate.hpp>

#include "stages/sources/generate_stage.hpp"
#include "stages/sources/generator_fiber.hpp"

namespace levada::detail {
namespace {

class coroutine_stage final : public generate_stage {
 public:
  coroutine_stage(const opening& how, generator_starter start)
      : generate_stage(how), start_(std::move(start)) {}

 private:
  [[nodiscard]] bool is_under_way() const override { return fiber_ && fiber_->is_under_way(); }

  task<void> generate(run& out, std::size_t demand) override {
    if (!fiber_) {
      std::unique_ptr<generator_pass> pass = through_gate(gate(), std::cref(start_));
      load_state([&](std::string_view saved) { pass->load(saved); });
      fiber_.emplace(context(), std::move(pass), how().drainable);
    }
    return fiber_->fill(out, draining() ? 1 : demand);
  }

  [[nodiscard]] std::string current_state() const override { return fiber_->pass().save(); }

  task<void> stop() override {
    if (fiber_) {
      co_await fiber_->stop();
    }
    fiber_.reset();
  }

  generator_starter start_;
  std::optional<generator_fiber> fiber_;
};

}  // namespace

task<void> generate_stage::produce(run& out, std::size_t demand) {
  if (broken_ || (draining() && !is_under_way())) {
    co_return;
  }
  try {
    co_await generate(out, demand);
    if (saves_ && !out.empty()) {
      save_state(out);
    }
  } catch (...) {
    broken_ = true;
    if (saves_ && how().paired) {
      // The failure takes an ordinal, so after a second try every row would have the next one.
      std::rethrow_exception(as_fatal(std::current_exception()));
    }
    fail_source(std::current_exception());
  }
  if (out.empty()) {
    co_await stop();
  }
}

/// An element is of no use without its state: a resume would give it again.
void generate_stage::save_state(run& out) {
  try {
    state_.save([this] { return current_state(); }, gate());
  } catch (...) {
    out.clear();
    throw;
  }
}

position generate_stage::save(std::uint64_t ordinal) {
  return saves_ ? mark_at(ordinal, state_.numbers(), {}) : stage::save(ordinal);
}

task<bool> generate_stage::jump(const position& later) {
  co_await stop();
  broken_ = false;
  state_ = user_state("generate", saved_state(later).numbers_from(0));
  co_return true;
}

shared_recipe generate_recipe(const run_type& output, generator_starter start, bool has_state) {
  stage_recipe made("generate", output, {});
  made.arguments = has_state ? "with state" : "";
  made.waits = true;
  made.stepwise = made.holds_nothing = made.has_cursor = has_state;
  made.advice = "move its costly work into a parallel map, or put a prefetch after it";
  made.open = opener<coroutine_stage>(std::move(start));
  return share(std::move(made));
}

}  // namespace levada::detail
