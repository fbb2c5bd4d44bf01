// Each inner reader fills a queue of its own, and the lanes are visited in turn, as a connector
// visits its producers' lanes.

#include <algorithm>

#include <fmt/format.h>

#include <levada/base/random.hpp>
#include <levada/channel/detail/lane_rotation.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/file_sizes.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/interleave.hpp>

#include "stages/joining/inner_reader.hpp"
#include "stages/rereader.hpp"

namespace levada::detail {
namespace {

constexpr std::uint64_t lane_window = 1024;

struct interleave_rule {
  reader_unwrapper unwrap;
  std::uint64_t cycle;
  std::uint64_t block;
  std::uint64_t window;  // 0 reads nothing ahead.
};

/// Saves: whose turn it is, how much of its block it has given, the ordinal reached in the input,
/// and for each open lane its number, its reader's ordinal in the input and that reader's digest.
/// Its inputs' positions are the oldest open reader's, one within each, and then any waypoints.
class interleave_stage final : public stage {
 public:
  interleave_stage(const opening& how, const interleave_rule& rule) : stage(how), rule_(rule) {
    add_input(how.input(0, saved_state(how.from).input())).keep_history();
    lanes_.add({});
    load_pauses();
  }

 private:
  struct lane {
    std::uint64_t number = 0;
    std::unique_ptr<stage> source;  // Null while the lane is free.
    inner_chain chain;
    std::uint64_t ordinal = 0;  // Of its reader in the input.
  };

  task<void> produce(run& out, std::size_t demand) override {
    input_is_paused_ = false;
    for (idle_turns_ = 0; out.size() < demand && idle_turns_ <= lanes_.size();) {
      if (take_ready(out, demand)) {
        if (input_is_paused_) {
          co_return;  // The pause may be over now.
        }
        continue;
      }
      if (!out.empty()) {
        co_return;
      }
      co_await fill_lanes();
      if (open_lanes_ == 0) {
        co_return;
      }
      co_await visit(demand);
    }
  }

  bool take_ready(run& out, std::size_t demand) {
    if (wants_readers() || !lanes_.current().source) {
      return false;
    }
    run& in = lanes_.current().source->ready();
    const std::size_t count = std::min({demand - out.size(), rule_.block - given_, in.size()});
    in.move_to(out, count);
    count_given(count);
    return count != 0;
  }

  /// Makes the current lane ready, or else passes the turn on.
  task<void> visit(std::size_t demand) {
    if (lane& current = lanes_.current(); current.source) {
      try {
        const bool more = co_await fill_or_pause(*current.source, demand, current.ordinal);
        if (more) {
          co_return;
        }
        if (stays_open()) {
          ++idle_turns_;
          pass_turn();
          co_return;
        }
      } catch (...) {
        count_given(1);
        throw;
      }
      co_await close_lane(current);
    }
    if (input_ended_ && lanes_.size() > 1) {
      given_ = 0;
      lanes_.remove_current();
    } else {
      pass_turn();
    }
  }

  /// Whether an input that has just ended is only paused. A live reader that is still to be opened
  /// may have elements, so with those the lanes go on as at a real end.
  [[nodiscard]] bool stays_open() const noexcept {
    return paused() && !recipe().live && !has_live_lane_;
  }

  task<void> close_lane(lane& each) {
    co_await each.source->close();
    const std::uint64_t number = each.number;
    each = lane();
    each.number = number;
    --open_lanes_;
  }

  void count_given(std::uint64_t count) {
    given_ += count;
    if (given_ == rule_.block) {
      pass_turn();
    }
  }

  void pass_turn() {
    given_ = 0;
    if (lanes_.turn() + 1 == lanes_.size()) {
      add_lane();
    }
    lanes_.pass_turn();
  }

  /// Lanes are added as they are needed, as the cycle may be far longer than the input.
  void add_lane() {
    if (!input_ended_ && !input_is_paused_ && lanes_.size() < rule_.cycle) {
      const std::uint64_t number = lanes_.size();
      lanes_.add({}).number = number;
    }
  }

  /// A free lane is filled at once, so that it reads ahead. That gives it the reader that it would
  /// get in its turn. Only a live input, which might keep the others waiting, is left until then.
  [[nodiscard]] bool wants_readers() const noexcept {
    return !input_ended_ && !input_is_paused_ &&
           (recipe().live ? !lanes_.current().source : open_lanes_ < rule_.cycle);
  }

  /// No lane is removed before the input has ended, so here a lane's index is its number.
  task<void> fill_lanes() {
    // The lane that has just become free is the last in turn, and usually the only free one.
    const std::size_t previous = (lanes_.turn() + lanes_.size() - 1) % lanes_.size();
    const bool only_previous = !recipe().live && open_lanes_ + 1 == rule_.cycle &&
                               lanes_.size() == rule_.cycle && !lanes_[previous].source;
    for (std::uint64_t number = only_previous ? previous : lanes_.turn(); wants_readers();
         number = (number + 1) % rule_.cycle) {
      if (number == lanes_.size()) {
        add_lane();
      }
      if (!lanes_[number].source) {
        const std::size_t wanted = recipe().live ? 1 : rule_.cycle - open_lanes_;
        const bool more = co_await fill_or_pause(input(), wanted, automatic);
        input_is_paused_ = !more && stays_open();
        input_ended_ = !more && !input_is_paused_;
        if (more) {
          open_lane(lanes_[number], {}, false);
        }
      }
    }
    save_every(lanes_.size() / 8);
  }

  void open_lane(lane& opened, position start, bool resumed) {
    opened.ordinal = input().ordinal();
    opened.chain.recipe = rule_.unwrap(input().ready());
    opening inner = how().inner(opened.chain.recipe, std::move(start));
    inner.consumer = this;
    inner.path = derive_key(how().path, unsharded_ordinal(opened.ordinal));
    inner.sizes = opened.chain.sizes = std::make_shared<file_sizes>(resumed);
    // What was taken from a live source flows out whole.
    inner.drainable = how().drainable && (!recipe().live || inner.recipe->live);
    inner.tracking = how().tracking && inner.recipe->refusal == nullptr;
    has_live_lane_ = has_live_lane_ || inner.recipe->live;
    opened.source = open_inner_reader(inner, rule_.window, lanes_time_);
    ++open_lanes_;
  }

  position save(std::uint64_t ordinal) override {
    std::vector<std::uint64_t> state{lanes_.current().number, given_, input().ordinal()};
    std::vector<position> positions(1);
    std::vector<stretch> held;
    std::uint64_t oldest = input().ordinal();
    for (lane& each : lanes_) {
      if (each.source) {
        state.insert(state.end(), {each.number, each.ordinal, each.chain.digest()});
        positions.push_back(each.source->where());
        held.push_back({.first = each.ordinal, .count = 1});
        oldest = std::min(oldest, each.ordinal);
      }
    }
    positions.front() = input().where(oldest);
    if (input().ordinal() - oldest > context().executor->longest_run()) {
      std::ranges::move(input().waypoints(std::move(held)), std::back_inserter(positions));
    }
    return mark_at(ordinal, std::move(state), std::move(positions));
  }

  /// Keeps the lanes that the mark has too. `restore` moves them on, and opens the others.
  task<bool> jump(const position& later) override {
    const saved_state saved(later);
    const std::vector<saved_lane> kept = saved_lanes(saved);
    for (lane& each : lanes_) {
      if (each.source &&
          !std::ranges::binary_search(kept, each.ordinal, {}, &saved_lane::ordinal)) {
        co_await close_lane(each);
      }
    }
    const position oldest = saved.input();
    co_await input().advance_to(oldest.ordinal, &oldest);
    co_return true;
  }

  struct saved_lane {
    std::uint64_t number;
    std::uint64_t ordinal;
    std::uint64_t digest;
    position at;
  };

  /// In the order of their readers in the input.
  [[nodiscard]] std::vector<saved_lane> saved_lanes(const saved_state& saved) const {
    std::vector<saved_lane> all;
    for (auto rest = saved.numbers_from(3); rest.size() >= 3; rest = rest.subspan(3)) {
      require_valid_state(rest[0] < std::min(rule_.cycle, saved.number(2)));
      all.push_back({rest[0], rest[1], rest[2], saved.input(all.size() + 1)});
    }
    std::ranges::sort(all, {}, &saved_lane::ordinal);
    return all;
  }

  task<void> restore() override {
    const saved_state saved(how().from);
    const std::vector<saved_lane> wanted = saved_lanes(saved);
    const std::uint64_t turn = saved.number(0);
    const std::uint64_t reached = saved.number(2);
    given_ = saved.number(1);
    require_valid_state(turn < rule_.cycle && turn <= reached && given_ < rule_.block);

    std::vector<stretch> unopened;
    std::uint64_t count = turn + 1;
    for (const saved_lane& each : wanted) {
      count = std::max(count, each.number + 1);
      if (each.ordinal >= input().ordinal()) {
        unopened.push_back({.first = each.ordinal, .count = 1});
      }
    }
    renumber_lanes(count);
    lanes_.set_turn(turn);
    rereader again(input(), recipe().input(), std::move(unopened), reached,
                   saved.inputs_from(wanted.size() + 1));
    for (const saved_lane& each : wanted) {
      lane& target = lanes_[each.number];
      if (target.source) {
        require_valid_state(target.ordinal == each.ordinal);
        co_await target.source->advance_to(each.at.ordinal, &each.at);
        continue;
      }
      co_await again.reach(each.ordinal);
      open_lane(target, each.at, true);
      if (target.chain.digest() != each.digest && target.chain.sizes->has_late_lists()) {
        opening inner = how().inner(target.chain.recipe, {});
        inner.sizes = target.chain.sizes;
        inner.drainable = false;
        co_await prepare_chain(inner);  // Its files are known only once they are listed.
      }
      if (target.chain.digest() != each.digest) {
        throw checkpoint_error(fmt::format(
            "the checkpoint is from a different chain or other files: the reader that {} makes of "
            "element {} has changed",
            recipe().name, each.ordinal));
      }
    }
    co_await again.finish();
  }

  /// Makes each lane's index its number again, with at least `count` lanes.
  void renumber_lanes(std::uint64_t count) {
    std::vector<lane> all(std::max(count, lanes_[lanes_.size() - 1].number + 1));
    for (lane& each : lanes_) {
      all[each.number] = std::move(each);
    }
    lanes_.clear();
    for (lane& each : all) {
      each.number = lanes_.size();
      lanes_.add(std::move(each));
    }
  }

  task<void> stop() override {
    for (const lane& each : lanes_) {
      if (each.source) {
        co_await each.source->close();
      }
    }
  }

  interleave_rule rule_;
  std::shared_ptr<time_account> lanes_time_ = context().new_activity(rule_.cycle);
  lane_rotation<lane> lanes_;  // Never empty.
  std::size_t open_lanes_ = 0;
  std::uint64_t given_ = 0;
  bool input_ended_ = false;
  bool input_is_paused_ = false;
  bool has_live_lane_ = false;
  std::size_t idle_turns_ = 0;  // Of paused lanes, since the last element.
};

stage_recipe lanes_recipe(const char* name, const shared_recipe& input, const run_type& output,
                          const interleave_rule& rule) {
  stage_recipe made(name, output, {input});
  made.has_calls = false;
  made.waits = true;  // Nothing is known of the inner readers.
  made.open = opener<interleave_stage>(rule);
  return made;
}

}  // namespace

shared_recipe interleave_recipe(const shared_recipe& input, const run_type& output,
                                reader_unwrapper unwrap, interleave_options options) {
  const interleave_rule rule{.unwrap = unwrap,
                             .cycle = at_least_one(options.cycle, "interleave's .cycle"),
                             .block = at_least_one(options.block, "interleave's .block"),
                             .window = lane_window};
  if (options.cycle == automatic) {
    throw usage_error("interleave's .cycle must be a number, because it decides the order");
  }
  stage_recipe made = lanes_recipe("interleave", input, output, rule);
  made.arguments = fmt::format("cycle {}, block {}", rule.cycle, rule.block);
  made.advice = "raise its .cycle, or speed up the readers that it opens";
  return share(std::move(made));
}

shared_recipe flatten_recipe(const shared_recipe& input, const run_type& output,
                             reader_unwrapper unwrap) {
  stage_recipe made = lanes_recipe("flat_map", input, output,
                                   {.unwrap = unwrap, .cycle = 1, .block = automatic, .window = 0});
  made.advice = "use interleave, which reads several of its readers at once";
  return share(std::move(made));
}

}  // namespace levada::detail
