#include <levada/reader/detail/stage.hpp>
#include <levada/stages/scan.hpp>

#include "stages/user_state.hpp"

namespace levada::detail {
namespace {

/// With `.save_state` it saves the user's state, and its input's position.
class scan_stage final : public stage {
 public:
  scan_stage(const opening& how, const scanner_starter& start)
      : stage(how),
        scanner_(start()),
        saves_(recipe().holds_nothing && how.tracking),
        state_("scan", saved_state(how.from).numbers_from(0)) {
    opening input_how = how.input(0, saved_state(how.from).input());
    input_how.tracking = saves_;
    add_input(input_how);
  }

 private:
  task<void> produce(run& out, std::size_t demand) override {
    const bool more = co_await input().fill(demand);
    run& in = input().ready();
    std::exception_ptr failure;
    try {
      const std::size_t count = std::min(demand, in.size());
      co_await scanner_->step(in, out, count, gate());
    } catch (...) {
      failure = std::current_exception();
    }
    if (more && saves_) {
      save_state(out);
    }
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

  /// The run is dropped with a state that cannot be saved, so that checkpoints stay at a mark.
  void save_state(run& out) {
    try {
      state_.save([this] { return scanner_->save(); }, gate());
    } catch (...) {
      out.clear();
      throw;
    }
  }

  position save(std::uint64_t ordinal) override {
    return saves_ ? mark_at(ordinal, state_.numbers(), {input().where()}) : stage::save(ordinal);
  }

  bool reset(const saved_state& saved) override {
    state_ = user_state("scan", saved.numbers_from(0));
    return true;
  }

  task<void> restore() override {
    state_.load([this](std::string_view saved) { scanner_->load(saved); }, gate());
    co_return;
  }

  std::unique_ptr<scanner> scanner_;
  bool saves_;
  user_state state_;
};

}  // namespace

shared_recipe scan_recipe(const shared_recipe& input, const run_type& output, scanner_starter start,
                          scan_options options, bool can_save) {
  if (options.save_state && !can_save) {
    throw usage_error(
        "scan's .save_state needs a state that is a number, a std::string, or has std::string "
        "save() const and a static load(std::string_view)");
  }
  stage_recipe made("scan", output, {input});
  made.keep_index_and_size();
  made.indexed = false;
  if (options.save_state) {
    made.arguments = "with state";
    made.holds_nothing = true;
    made.reads_what_it_skips();
  } else {
    made.has_calls = false;
    made.replays_from_start();
  }
  made.advice = "move what needs no state into a parallel map";
  made.open = opener<scan_stage>(std::move(start));
  return share(std::move(made));
}

}  // namespace levada::detail
