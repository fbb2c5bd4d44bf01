// Each element of a shard stands for one round of its input. So a position here is a position
// between two rounds there, which means the same to every rank, in a world of any size.

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <levada/stages/shard.hpp>

#include "stages/order/selected_stage.hpp"

namespace levada::detail {
namespace {

struct shard_rule {
  std::uint64_t rank;
  std::uint64_t world;
  last_round last;

  /// How many of `size` elements fall to this rank.
  [[nodiscard]] std::uint64_t share_of(std::uint64_t size) const noexcept {
    const std::uint64_t rest = size % world;
    const bool extra =
        last == last_round::keep ? rank < rest : last == last_round::pad && rest != 0;
    return (size / world) + (extra ? 1 : 0);
  }

  /// Where the next round begins, for a mark that holds a world and a position in the input.
  [[nodiscard]] position next_round(const position& from) const {
    const saved_state saved(from);
    const std::uint64_t saved_world = saved.exists() ? saved.number(0) : world;
    // Nobody has seen whether the other ranks' elements failed.
    return saved.input().after(saturating_product(from.distance(), saved_world), false);
  }

  [[nodiscard]] std::uint64_t renumbering(const opening& how) const {
    return how.recipe->input().numbers.stride *
           (next_round(how.from).ordinal - (how.from.ordinal * world));
  }
};

class indexed_shard_stage final : public selected_stage {
 public:
  indexed_shard_stage(const opening& how, shard_rule rule, std::uint64_t start, std::uint64_t size)
      : selected_stage(how, 0, rule.share_of(size - std::min(start, size)),
                       picks(rule, start, size)),
        rule_(rule),
        start_(start) {}

  static translation picks(shard_rule rule, std::uint64_t start, std::uint64_t size) {
    return [=](address at) {
      const std::uint64_t index = start + (at.index * rule.world) + rule.rank;
      return address{index < size ? index : index % size, at.path};
    };
  }

  [[nodiscard]] std::uint64_t renumbering() const noexcept override { return renumbering_; }

 private:
  position save(std::uint64_t ordinal) override {
    const std::uint64_t passed = saturating_product(ordinal - how().from.ordinal, rule_.world);
    return mark_at(ordinal, {rule_.world}, {position().after(saturating_sum(start_, passed))});
  }

  shard_rule rule_;
  std::uint64_t start_;
  std::uint64_t renumbering_ = rule_.renumbering(how());
};

class shard_stage final : public stage {
 public:
  shard_stage(const opening& how, shard_rule rule)
      : stage(how), rule_(rule), renumbering_(rule.renumbering(how)), own_(*recipe().type) {
    opening input_how = how.input(0, rule.next_round(how.from));
    input_how.counted_on = input_how.paired = true;  // By the other ranks.
    round_ = add_input(input_how).ordinal();
    arrive();
  }

  [[nodiscard]] std::uint64_t renumbering() const noexcept override { return renumbering_; }

 private:
  task<void> produce(run& out, std::size_t demand) override {
    // The other ranks' elements are fetched along only where nothing is saved by leaving them.
    const bool one_by_one = recipe().has_calls || recipe().live;
    std::size_t measured = 0;
    std::uint64_t bytes = 0;
    while (out.size() < demand && !ended_ && (out.empty() || !recipe().waits)) {
      const std::uint64_t ahead = round_ + rule_.rank - input().ordinal();
      const std::uint64_t needed = rule_.last == last_round::drop ? rule_.world - rule_.rank : 1;
      if (run& in = input().ready(); in.size() >= ahead + needed) {
        in.drop(ahead);
        in.move_to(out, 1);
        round_ += rule_.world;
      } else {
        bytes += out.bytes(measured, out.size() - measured);
        measured = out.size();
        if (bytes >= out.byte_limit()) {
          break;
        }
        co_await read_round(out, one_by_one ? 1 : saturating_product(demand, rule_.world));
      }
    }
  }

  task<void> read_round(run& out, std::size_t demand) {
    const std::uint64_t start = std::exchange(round_, round_ + rule_.world);
    co_await input().skip(start + rule_.rank - input().ordinal());
    std::exception_ptr failure;
    try {
      const bool more = co_await input().fill(demand);
      input().ready().move_to(own_, more ? 1 : 0);
      ended_ = !more;
    } catch (...) {
      failure = std::current_exception();
      if (is_fatal(failure)) {
        throw;
      }
    }
    if (rule_.last == last_round::drop && !ended_) {
      co_await input().skip(round_ - input().ordinal());
      ended_ = input().ordinal() != round_;
    }
    if (ended_) {
      own_.clear();
      if (rule_.last == last_round::pad && input().ordinal() > start && !draining()) {
        co_await pad(out, (start + rule_.rank) % input().ordinal());
      }
    } else if (failure) {
      std::rethrow_exception(failure);
    } else {
      own_.move_to(out, 1);
    }
  }

  task<void> pad(run& out, std::uint64_t index) {
    const opening again = how().inner(recipe().inputs.front(), position().after(index, false));
    stage& start = add_input(again);
    co_await hand_on(start, out, 1);
  }

  position save(std::uint64_t ordinal) override {
    return mark_at(ordinal, {rule_.world},
                   {input().where().after(round_ - input().ordinal(), false)});
  }

  bool reset(const saved_state& saved) override {
    round_ = saved.input().ordinal;
    return true;
  }

  shard_rule rule_;
  std::uint64_t renumbering_;
  std::uint64_t round_ = 0;  // Where the next round begins in the input.
  run own_;                  // This rank's element, until its round is known to count.
  bool ended_ = false;
};

std::unique_ptr<stage> open_shard(const opening& how, shard_rule rule) {
  if (!how.recipe->indexed) {
    return std::make_unique<shard_stage>(how, rule);
  }
  const std::uint64_t size = known_size(how.recipe->input());
  if (how.picks) {
    return open_translated(how, indexed_shard_stage::picks(rule, 0, size));
  }
  return std::make_unique<indexed_shard_stage>(how, rule, rule.next_round(how.from).ordinal, size);
}

}  // namespace

shared_recipe shard_recipe(const shared_recipe& input, std::uint64_t rank, std::uint64_t world,
                           shard_options options) {
  if (rank >= at_least_one(world, "shard's world")) {
    throw usage_error(
        fmt::format("shard's rank must be below its world of {}, but is {}", world, rank));
  }
  if (options.last_round == last_round::pad && input->live) {
    throw usage_error(
        "shard cannot pad a live source, whose start is gone; keep or drop its last round");
  }
  constexpr std::array last_round_names{"keep", "drop", "pad"};
  const shard_rule rule{.rank = rank, .world = world, .last = options.last_round};
  stage_recipe made("shard", input);
  made.only_reads_files = input->only_reads_files;
  made.arguments = fmt::format("{}, {}, {}", rank, world,
                               last_round_names.at(static_cast<std::size_t>(rule.last)));
  made.role = identity_role::shard;
  made.indexed = input->indexed;
  made.numbers = {.offset = input->numbers.of(rank), .stride = input->numbers.stride * world};
  made.size = [input, rule]() -> std::optional<std::uint64_t> {
    const std::optional<std::uint64_t> size = size_of(*input);
    return size ? std::optional(rule.share_of(*size)) : std::nullopt;
  };
  made.open = [rule](const opening& how) { return open_shard(how, rule); };
  return share(std::move(made));
}

}  // namespace levada::detail
