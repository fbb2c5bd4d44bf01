// Which lanes are a rank's depends on where it resumes, so the stage makes them when it starts.
//
// `checkpoint::merge` must tell each lane's position from a checkpoint alone. So the stage saves a
// mark whenever a lane ends, and it is stepwise: no later stage counts on from an older mark.

#include <algorithm>
#include <atomic>
#include <functional>
#include <queue>

#include <fmt/format.h>

#include <levada/async/all.hpp>
#include <levada/base/random.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/file_sizes.hpp>
#include <levada/reader/detail/read_ahead.hpp>
#include <levada/stages/shard_lanes.hpp>

#include "reader/lanes_state.hpp"
#include "stages/joining/inner_reader.hpp"

namespace levada::detail {
namespace {

// What a lane reads ahead is made twice if its process is killed, so it is little.
constexpr std::uint64_t elements_ahead_in_lane = 32;
constexpr std::uint64_t least_bytes_ahead_in_lane = 64 << 10;
constexpr std::uint64_t bytes_ahead_in_all_lanes = 4 << 20;

struct lanes_rule {
  std::uint64_t count;
  lane_maker make;
  awaited_lane_maker make_awaited;
  process_rank owner;
};

class shard_lanes_stage final : public stage {
 public:
  shard_lanes_stage(const opening& how, const lanes_rule& rule)
      : stage(how), rule_(rule), lanes_(rule.count / rule.owner.world) {
    state_ = {.owner = rule.owner, .place = 0, .lanes = std::vector<lane_state>(lanes_.size())};
    const bool changes_ranks = how.from.mark && saved_state(how.from).number(0) != rule.owner.world;
    if (changes_ranks && !context().pauses.loaded().empty()) {
      throw checkpoint_error(
          "a checkpoint from after a drain cannot resume on another number of ranks; take it "
          "before drain()");
    }
    if (changes_ranks) {
      load(lanes_state::of_position(how.from).share_of(rule.owner), how.from.ordinal);
    } else if (how.from.mark) {
      load(lanes_state::of_mark(how.from), how.from.mark->ordinal);
    }
    if (changes_ranks || how.from.distance() == 0) {
      arrive();
    }
    load_pauses();
  }

  [[nodiscard]] std::uint64_t renumbering() const noexcept override { return renumbering_; }

 private:
  struct lane {
    inner_chain chain;
    bool is_prepared = false;
    std::unique_ptr<stage> source;  // Null before the start, and once it has ended.
  };

  /// A lane's next ordinal, and its number among this rank's.
  using turn = std::pair<std::uint64_t, std::size_t>;

  void load(lanes_state saved, std::uint64_t ordinal) {
    require_valid_state(saved.owner.rank == rule_.owner.rank &&
                        saved.owner.world == rule_.owner.world &&
                        saved.lanes.size() == lanes_.size());
    state_ = std::move(saved);
    renumbering_ = state_.place - (ordinal * rule_.owner.world);
  }

  task<void> produce(run& out, std::size_t /*demand*/) override {
    if (!std::exchange(started_, true)) {
      try {
        co_await start();
      } catch (...) {
        std::rethrow_exception(as_fatal(std::current_exception()));
      }
    }
    for (const std::size_t own : std::exchange(paused_lanes_, {})) {
      queue_turn(own);  // Its pause may be over.
    }
    while (out.empty() && !turns_.empty()) {
      const std::size_t own = turns_.top().second;
      turns_.pop();
      stage& source = *lanes_[own].source;
      bool more = false;
      try {
        const std::size_t demand = lanes_[own].chain.recipe->live ? 1 : elements_ahead_in_lane;
        more = co_await fill_or_pause(source, demand, own);
        source.ready().move_to(out, more ? 1 : 0);
      } catch (...) {
        queue_turn(own);
        throw;
      }
      if (more) {
        queue_turn(own);
      } else if (paused()) {
        paused_lanes_.push_back(own);
      } else {
        state_.lanes[own].ended = true;
        mark_now();
        if (draining()) {  // It may have kept that mark from being saved, so note a pause instead.
          co_await fill_or_pause(source, 1, own);
        }
        co_await close_lane(own);
      }
    }
  }

  void queue_turn(std::size_t own) { turns_.emplace(lanes_[own].source->ordinal(), own); }

  task<void> close_lane(std::size_t own) {
    state_.lanes[own].at = position().after(lanes_[own].source->ordinal());
    co_await lanes_[own].source->close();
    lanes_[own].source.reset();
  }

  /// A mark has a position for each lane, so there is usually one in each round.
  void mark_now() {
    save_every(0);
    save_now();
    save_every(has_stepwise_lane_ ? 0 : lanes_.size());
  }

  task<void> start() {
    for (std::size_t own = 0; own < lanes_.size(); ++own) {
      co_await yield_point(8);
      co_await make_lane(own);
    }
    // To infer a schema or to scan a file takes memory, so only a few lanes do that at once.
    std::atomic<std::size_t> next{0};
    std::vector<task<void>> workers;
    while (workers.size() < std::min(lanes_.size(), context().executor->concurrency())) {
      workers.push_back(prepare_lanes(next));
    }
    co_await levada::all(std::move(workers));
    for (std::size_t own = 0; own < lanes_.size(); ++own) {
      check_digest(own);
    }
    mark_now();
    for (std::size_t own = 0; own < lanes_.size(); ++own) {
      if (lanes_[own].is_prepared && !state_.lanes[own].ended) {
        open_lane(own);
      }
    }
  }

  task<void> make_lane(std::size_t own) {
    const auto index = static_cast<int>(state_.index_of(own));
    inner_chain& chain = lanes_[own].chain;
    if (rule_.make_awaited) {
      chain.recipe = co_await rule_.make_awaited(index, gate());
    } else {
      chain.recipe =
          through_gate(gate(), [&] { return rule_.make(index, static_cast<int>(rule_.count)); });
    }
    chain.sizes = std::make_shared<file_sizes>(state_.lanes[own].digest != 0);
    require_depth(how().depth + chain.recipe->depth + 2);
    if (chain.recipe->reweighs != reweighing::none && recipe().reweighs == reweighing::none) {
      throw usage_error(fmt::format(
          "lane {} of shard_lanes has a mix with .weights_may_change, so lane 0 must have one too",
          index));
    }
    note_refusal(*chain.recipe, context());
    has_stepwise_lane_ = has_stepwise_lane_ || chain.recipe->stepwise;
  }

  [[nodiscard]] opening opening_of(std::size_t own) const {
    const inner_chain& chain = lanes_[own].chain;
    opening inner = how().inner(chain.recipe, state_.lanes[own].at);
    inner.consumer = this;
    inner.place = derive_key(how().place, state_.index_of(own));
    inner.lane_key = derive_key(how().lane_key, state_.index_of(own));
    inner.side_by_side = saturating_product(how().side_by_side, lanes_.size());
    inner.sizes = chain.sizes;
    inner.tracking = how().tracking && chain.recipe->refusal == nullptr;
    inner.weights = std::exchange(inner.from.weights, nullptr);
    return inner;
  }

  /// A drain may keep a lane from being prepared. It then gives nothing.
  task<void> prepare_lanes(std::atomic<std::size_t>& next) {
    for (std::size_t own = next++; own < lanes_.size(); own = next++) {
      const opening inner = opening_of(own);
      const bool prepared = co_await prepare_chain(inner);
      lanes_[own].is_prepared = prepared;
    }
  }

  void check_digest(std::size_t own) {
    std::uint64_t& saved = state_.lanes[own].digest;
    if (!how().tracking || !lanes_[own].is_prepared) {
      return;
    }
    if (saved != 0 && saved != lanes_[own].chain.digest()) {
      throw checkpoint_error(fmt::format(
          "the checkpoint is from a different chain or other files: lane {} of shard_lanes has "
          "changed",
          state_.index_of(own)));
    }
    saved = lanes_[own].chain.digest();
  }

  void open_lane(std::size_t own) {
    const opening inner = opening_of(own);
    if (inner.recipe->live) {
      lanes_[own].source = open_stage(inner);
    } else {
      stage_recipe queue("", inner.recipe);
      queue.role = identity_role::invisible;
      queue.holds_nothing = true;
      opening ahead = inner;
      ahead.recipe = share(std::move(queue));
      const std::uint64_t bytes =
          std::max(least_bytes_ahead_in_lane, bytes_ahead_in_all_lanes / rule_.count);
      lanes_[own].source = open_read_ahead(
          ahead, ahead.passed_on(), {.window = elements_ahead_in_lane, .most_bytes = bytes}, true);
    }
    queue_turn(own);
  }

  position save(std::uint64_t ordinal) override {
    state_.place = (ordinal * rule_.owner.world) + renumbering_;
    for (std::size_t own = 0; own < lanes_.size(); ++own) {
      if (const std::unique_ptr<stage>& source = lanes_[own].source) {
        lane_state& saved = state_.lanes[own];
        saved.digest = lanes_[own].chain.digest();
        saved.at = source->where();
        saved.at.weights = source->weights();
      }
    }
    return state_.to_mark(ordinal);
  }

  task<bool> jump(const position& later) override {
    const lanes_state target = lanes_state::of_mark(later);
    require_valid_state(target.lanes.size() == lanes_.size());
    turns_ = {};
    paused_lanes_.clear();
    for (std::size_t own = 0; own < lanes_.size(); ++own) {
      const lane_state& next = target.lanes[own];
      if (lanes_[own].source && next.ended) {
        co_await close_lane(own);
      } else if (lanes_[own].source) {
        co_await lanes_[own].source->advance_to(next.at.ordinal, &next.at);
        queue_turn(own);
      }
    }
    state_.lanes = target.lanes;
    co_return true;
  }

  task<void> stop() override {
    for (const lane& each : lanes_) {
      if (each.source) {
        co_await each.source->close();
      }
    }
  }

  const lanes_rule& rule_;
  std::vector<lane> lanes_;
  lanes_state state_;  // For a lane that is open, as at the latest mark.
  std::uint64_t renumbering_ = 0;
  bool started_ = false;
  bool has_stepwise_lane_ = false;
  std::priority_queue<turn, std::vector<turn>, std::greater<>> turns_;
  std::vector<std::size_t> paused_lanes_;
};

/// A lane's files are known on its own rank alone, and perhaps only once it starts.
shared_recipe without_files(const shared_recipe& chain) {
  stage_recipe bare = *chain;
  bare.describe_files = nullptr;
  std::ranges::transform(bare.inputs, bare.inputs.begin(), &without_files);
  return share(std::move(bare));
}

void check_lanes(std::uint64_t count, std::uint64_t rank, std::uint64_t world) {
  constexpr std::uint64_t most_lanes = 1U << 20U;
  if (count == 0 || count > most_lanes) {
    throw usage_error(
        fmt::format("shard_lanes's count must be from 1 to {}, but is {}", most_lanes, count));
  }
  if (rank >= at_least_one(world, "shard_lanes's world")) {
    throw usage_error(
        fmt::format("shard_lanes's rank must be below its world of {}, but is {}", world, rank));
  }
  if (count % world != 0) {
    throw usage_error(fmt::format(
        "shard_lanes's world must divide its count of {} lanes, but is {}; choose a count that "
        "every number of ranks that you may use divides",
        count, world));
  }
}

}  // namespace

shared_recipe shard_lanes_recipe(std::uint64_t count, lane_maker make, std::uint64_t rank,
                                 std::uint64_t world, awaited_lane_maker make_awaited) {
  check_lanes(count, rank, world);
  const shared_recipe first = make(0, static_cast<int>(count));
  stage_recipe made("shard_lanes", first);  // It takes over what holds for that chain.
  made.inputs.clear();
  made.arguments = fmt::format("{} lanes like", count);
  for (const char* before = " "; const std::string& line : fingerprint(*without_files(first))) {
    made.arguments += std::exchange(before, " | ") + line;
  }
  made.role = identity_role::lanes;
  made.numbers = {.offset = rank, .stride = world};
  made.holds_nothing = first->stepwise;  // It then saves a mark for each element.
  made.stepwise = true;
  made.varies = false;  // Such lanes are refused when they are made.
  made.reads_what_it_skips();
  made.opens_inputs_late();
  made.advice = "give the runtime more threads, or speed up the lanes; read one alone to see how";
  made.open = opener<shard_lanes_stage>(lanes_rule{.count = count,
                                                   .make = std::move(make),
                                                   .make_awaited = std::move(make_awaited),
                                                   .owner = {rank, world}});
  return share(std::move(made));
}

}  // namespace levada::detail
