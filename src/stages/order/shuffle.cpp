// `shuffle_order` can work out what the buffer held without the data. So a mark is a few counts,
// and a position in the input at or before the oldest element held.

#include <algorithm>
#include <deque>

#include <fmt/format.h>

#include <levada/base/random.hpp>
#include <levada/reader/detail/context.hpp>
#include <levada/reader/detail/stage.hpp>
#include <levada/stages/shuffle.hpp>

#include "stages/order/shuffle_order.hpp"
#include "stages/rereader.hpp"

namespace levada::detail {
namespace {

/// Saves: steps, arrivals, whether the input has ended, the ordinal reached in the input, and the
/// arrivals before the saved input position. Where skipping the input is costly, waypoints to the
/// oldest elements follow that position.
class shuffle_stage final : public stage {
 public:
  shuffle_stage(const opening& how, std::uint64_t capacity)
      : stage(how),
        capacity_(capacity),
        order_(capacity, derive_key(how.order_keys().of(how.path), recipe().numbers.offset)),
        buffer_(*recipe().type),
        memory_(context().memory) {
    add_input(how.input(0, saved_state(how.from).input())).keep_history();
    load_pauses();
  }
  shuffle_stage(const shuffle_stage&) = delete;
  shuffle_stage& operator=(const shuffle_stage&) = delete;

  ~shuffle_stage() override {
    if (gap_) {
      buffer_.clear_around(*gap_);
    }
  }

 private:
  /// From this arrival on, an element's ordinal in the input is its arrival plus `failed`.
  struct failure_count {
    std::uint64_t arrival;
    std::uint64_t failed;
  };

  task<void> produce(run& out, std::size_t demand) override {
    draw(out, demand);
    if (out.empty() && is_paused_) {
      start_anew();
    }
    while (out.empty() && wants_input()) {
      const std::uint64_t wanted =
          saturating_sum(capacity_ - buffer_.size(), demand - (gap_ ? 0 : 1));
      const bool more = co_await fill_or_pause(input(), wanted);
      input_ended_ = !more;
      suspend_saving(is_paused_ = !more && paused());
      note_arrival(arrivals_);
      draw(out, demand);
    }
  }

  /// After a pause has emptied the buffer, the rest of the input is a shuffle of its own.
  void start_anew() {
    steps_ = arrivals_ = oldest_ = next_search_ = 0;
    failures_.clear();
    note_arrival(0);
    input_ended_ = is_paused_ = false;
    suspend_saving(false);
  }

  [[nodiscard]] bool wants_input() const noexcept {
    return !input_ended_ && (gap_ || buffer_.size() < capacity_);
  }

  /// Takes steps for as long as the input's ready elements allow.
  void draw(run& out, std::size_t demand) {
    run& in = input().ready();
    const std::size_t first_fill = std::min(capacity_ - buffer_.size(), in.size());
    std::uint64_t bytes = memory_.bytes() + in.bytes(0, first_fill);
    in.move_to(buffer_, first_fill);
    for (std::size_t i = 0; i < first_fill; ++i) {
      order_.slots.push_back(arrivals_++);
    }
    // The elements that enter are measured together, so that their cache misses overlap.
    for (std::size_t measured = 0; out.size() < demand;) {
      if (gap_ && !in.empty()) {
        if (measured == 0) {
          measured = std::min(in.size(), demand - out.size());
          bytes += in.bytes(0, measured);
        }
        --measured;
        buffer_.refill(*gap_, in);
        order_.slots[*gap_] = arrivals_++;
        gap_.reset();
      } else if (gap_ && input_ended_) {
        buffer_.close_gap(*gap_);
        order_.close_gap(*gap_);
        gap_.reset();
      }
      if (wants_input() || buffer_.empty()) {
        break;
      }
      const std::size_t slot = order_.slot_at(steps_++);
      buffer_.extract(slot, out);
      gap_ = slot;
    }
    memory_.require(bytes - std::min(bytes, out.bytes()), label_);
  }

  /// The input's next element will be this arrival.
  void note_arrival(std::uint64_t arrival) {
    const std::uint64_t failed = input().ordinal() - arrival;
    if (how().tracking && (failures_.empty() || failures_.back().failed != failed)) {
      failures_.push_back({.arrival = arrival, .failed = failed});
    }
  }

  position save(std::uint64_t ordinal) override {
    if (steps_ >= next_search_) {
      // A search costs a look at every slot, so an older answer serves in between.
      next_search_ = steps_ + (order_.slots.size() / 2);
      oldest_ = arrivals_;
      for (std::size_t slot = 0; slot < order_.slots.size(); ++slot) {
        oldest_ = slot == gap_ ? oldest_ : std::min(oldest_, order_.slots[slot]);
      }
      find_waypoints();
    }
    while (failures_.size() > 1 && failures_[1].arrival <= oldest_) {
      failures_.pop_front();
    }
    const std::uint64_t oldest_ordinal =
        oldest_ == arrivals_ ? input().ordinal() : oldest_ + failures_.front().failed;
    std::vector<position> positions{input().where(oldest_ordinal)};
    positions.insert(positions.end(), waypoints_.begin(), waypoints_.end());
    return mark_at(ordinal, {steps_, arrivals_, input_ended_ ? 1U : 0U, input().ordinal(), oldest_},
                   std::move(positions));
  }

  /// The oldest elements lie far apart. With a waypoint to one in 512 of all, a resume goes over
  /// about 6n elements instead of n ln n.
  void find_waypoints() {
    waypoints_.clear();
    if (!recipe().input().skip_is_costly || failures_.empty() ||
        failures_.back().arrival > oldest_) {
      return;
    }
    std::vector<stretch> held;
    for (std::size_t slot = 0; slot < order_.slots.size(); ++slot) {
      if (slot != gap_) {
        held.push_back({.first = order_.slots[slot] + failures_.back().failed, .count = 1});
      }
    }
    waypoints_ = input().waypoints(std::move(held), std::max<std::uint64_t>(24, capacity_ / 512));
  }

  bool reset(const saved_state& /*saved*/) override {
    buffer_.clear_around(std::exchange(gap_, std::nullopt).value_or(buffer_.size()));
    failures_.clear();
    next_search_ = 0;
    suspend_saving(is_paused_ = false);
    return true;
  }

  task<void> restore() override {
    const saved_state saved(how().from);
    steps_ = saved.number(0);
    arrivals_ = saved.number(1);
    input_ended_ = saved.number(2) != 0;
    const std::uint64_t reached = saved.number(3);
    oldest_ = saved.number(4);
    const std::uint64_t refills = arrivals_ - std::min(arrivals_, capacity_);
    require_valid_state(oldest_ <= arrivals_ && refills <= steps_ && steps_ <= arrivals_ &&
                        input().ordinal() <= reached);
    // Only once the input has ended does the buffer shrink, or give anything before it is full.
    require_valid_state(input_ended_ || steps_ <= (arrivals_ < capacity_ ? 0 : refills + 1));
    memory_.require(saturating_product(arrivals_ - refills, recipe().type->size), label_);
    memory_.set(0);
    shuffle_order::content content = order_.recompute(steps_, arrivals_, input_ended_);
    require_valid_state(content.arrivals.empty() || content.arrivals.front() >= oldest_);
    run held(buffer_.type());
    held.room(content.arrivals.size());
    if (reached - input().ordinal() == arrivals_ - oldest_) {
      co_await read_held(content.arrivals, reached, held);
    } else {
      co_await read_all_and_keep_held(content.arrivals, reached, held);
    }
    note_arrival(arrivals_);
    arrange(content, held);
  }

  /// For a stretch of the input in which nothing failed, so that arrivals tell the ordinals.
  task<void> read_held(const std::vector<std::uint64_t>& arrivals, std::uint64_t reached,
                       run& held) {
    note_arrival(oldest_);
    const std::uint64_t failed = input().ordinal() - oldest_;
    std::vector<stretch> wanted;
    for (const std::uint64_t arrival : arrivals) {
      if (wanted.empty() || wanted.back().end() != arrival + failed) {
        wanted.push_back({.first = arrival + failed, .count = 0});
      }
      ++wanted.back().count;
    }
    rereader again(input(), recipe().input(), std::move(wanted), reached,
                   saved_state(how().from).inputs_from(1));
    for (const std::uint64_t arrival : arrivals) {
      if (!again.try_reach(arrival + failed)) {
        co_await again.reach(arrival + failed);
      }
      keep_next(held);
    }
    co_await again.finish();
  }

  /// Where elements failed, only making them all tells which is which arrival.
  task<void> read_all_and_keep_held(const std::vector<std::uint64_t>& arrivals,
                                    std::uint64_t reached, run& held) {
    for (std::uint64_t arrival = oldest_; held.size() < arrivals.size(); ++arrival) {
      const bool found = co_await input().fill(1);
      require_valid_state(found);
      note_arrival(arrival);
      arrival == arrivals[held.size()] ? keep_next(held) : input().ready().drop(1);
    }
    require_valid_state(input().ordinal() <= reached);
    co_await input().skip(reached - input().ordinal());
  }

  void keep_next(run& held) {
    memory_.require(memory_.bytes() + input().ready().bytes(0, 1), label_);
    input().ready().move_to(held, 1);
  }

  /// Moves `held`, which is in order of arrival, into the slots.
  void arrange(shuffle_order::content& content, run& held) {
    std::vector<std::size_t>& order = content.indices;
    if (content.gap && *content.gap != order.size()) {
      // The last slot's element waits in the gap, until `open_gap` moves it to the end.
      std::rotate(order.begin() + static_cast<std::ptrdiff_t>(*content.gap), order.end() - 1,
                  order.end());
    }
    buffer_.room(order.size() + 1);
    held.rearrange_into(buffer_, order);
    if (content.gap) {
      buffer_.open_gap(*content.gap);
    }
    gap_ = content.gap;
  }

  std::uint64_t capacity_;
  std::string label_ = fmt::format("shuffle({})", capacity_);
  shuffle_order order_;
  run buffer_;
  std::optional<std::size_t> gap_;  // The slot last drawn, which holds no element.
  std::uint64_t steps_ = 0;
  std::uint64_t arrivals_ = 0;
  bool input_ended_ = false;
  bool is_paused_ = false;  // That end is only a pause, and no mark can say so.
  memory_share memory_;

  std::uint64_t oldest_ = 0;  // No arrival before this is held.
  std::uint64_t next_search_ = 0;
  std::deque<failure_count> failures_;
  std::vector<position> waypoints_;
};

}  // namespace

shared_recipe shuffle_recipe(const shared_recipe& input, std::uint64_t size,
                             shuffle_options options) {
  stage_recipe made("shuffle", input);
  made.only_reads_files = input->only_reads_files;
  made.arguments = fmt::format("{}, seed {}{}", at_least_one(size, "shuffle's size"),
                               options.seed.value(), options.reshuffle ? "" : ", no reshuffle");
  made.fixes_order = !options.reshuffle;
  made.holds_in_step = true;
  made.keep_index_and_size();
  made.indexed = false;
  made.reads_what_it_skips();
  made.is_random(options.seed);
  made.open = opener<shuffle_stage>(size);
  return share(std::move(made));
}

}  // namespace levada::detail
