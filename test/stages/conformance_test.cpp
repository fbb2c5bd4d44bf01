// Holds every stage, and random chains of them, to its model in the files of subjects.
// LEVADA_CHAINS sets how many random chains are tried, and LEVADA_SEED replays one.

#include <array>
#include <cstdlib>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/levada.hpp>

#include "stages/lanes_job.hpp"
#include "stages/models/subjects.hpp"
#include "support/levada_test.hpp"

namespace levada::test {
namespace {

/// Builds the same chain anew each time, with the parallelism and queues that `tuning` chooses.
using chain_builder = std::function<chain(std::uint64_t tuning)>;

constexpr std::uint64_t tried_epoch = 2;

std::string text_of(std::span<const cell> all) {
  std::string text;
  for (const cell each : all) {
    text += fmt::format(" {}{}", each.failed ? "!" : "", each.value);
  }
  return text;
}

/// Reads up to `most` elements, and stops after a failure. Notes the checkpoint after each element.
task<cells> read_cells(stream<token>& source, std::size_t most, std::vector<std::string>* saved) {
  cells all;
  try {
    while (all.size() < most) {
      const std::optional<token> element = co_await source.next();
      if (!element) {
        break;
      }
      all.push_back({element->value});
      if (saved != nullptr) {
        saved->push_back(source.checkpoint().to_string());
      }
    }
  } catch (const planted_error& failure) {
    all.push_back({failure.value, true});
  }
  co_return all;
}

/// Adds the next element or planted failure to `all`. False if nothing can follow it.
task<bool> next_cell(stream<token>& source, cells& all) {
  const cells one = co_await read_cells(source, 1, nullptr);
  all.insert(all.end(), one.begin(), one.end());
  co_return !one.empty() && !one.back().failed;
}

/// Whether a part of each source gives a part of the output: no stage looks at later elements.
bool keeps_prefixes(const detail::stage_recipe& recipe) {
  constexpr std::array<std::string_view, 13> looking_ahead{
      "shuffle",  "batch",  "window",     "bucket_by_length", "batch_by_tokens",
      "pack",     "chunk",  "mix",        "transform",        "interleave",
      "flat_map", "concat", "shard_lanes"};
  return std::ranges::count(looking_ahead, recipe.name) == 0 &&
         std::ranges::all_of(recipe.inputs,
                             [](const auto& input) { return keeps_prefixes(*input); });
}

class trial {
 public:
  trial(chain_builder build, std::uint64_t seed)
      : build_(std::move(build)), seed_(seed), tuning_(seed << 16U) {
    const chain tried = build_(0);
    expected_ = tried.model({.path = detail::derive_key(0, tried_epoch)});
    keeps_prefixes_ = keeps_prefixes(tried.recipe());
    if (const auto size = tried.real.size(); size && !tried.regroups_failures) {
      require(*size == expected_.size(), fmt::format("its size() is {}", *size));
    }
    const auto failure = std::ranges::find_if(expected_, &cell::failed);
    good_ = static_cast<std::size_t>(failure - expected_.begin());
    expected_.resize(std::min(expected_.size(), good_ + 1));
  }

  /// The output, and a resume from every position with other tuning.
  task<void> resume_everywhere() {
    std::vector<std::string> saved;
    co_await read_rest(std::nullopt, 0, &saved);
    for (std::size_t place = 0; place < saved.size(); ++place) {
      co_await read_rest(checkpoint::parse(saved[place]), std::min(place, good_), nullptr);
    }
  }

  /// One or two elements from each stream, which resumes the one before and is then dropped.
  task<void> resume_the_resumed() {
    std::optional<checkpoint> from;
    for (std::size_t place = 0; place < good_;) {
      stream<token> source = open(from);
      const std::size_t count = std::min<std::size_t>(1 + (tuning_ % 3 / 2), good_ - place);
      const cells got = co_await read_cells(source, count, nullptr);
      require_cells(got, std::span(expected_).subspan(place, count), from);
      place += count;
      if (place < good_ && tuning_ % 2 == 0) {
        // If this times out, the checkpoint is taken while a pull is under way.
        const auto one_more = co_await levada::with_timeout(source.next(), duration::zero());
        if (one_more) {
          require(*one_more && (*one_more)->value == expected_[place++].value, "a hasty next errs");
        }
      }
      from = source.checkpoint();
    }
  }

  /// A drain ends a stream without an error of its own, also one that is still resuming. Its
  /// sources end early, so what flows out may be grouped or drawn otherwise than in a whole pass.
  /// Where the chain does neither, the drained stream must give the next elements and no others.
  task<void> drain_while_resuming() {
    const std::size_t place = seed_ % (good_ + 1);
    stream<token> first = open(std::nullopt);
    co_await read_cells(first, place, nullptr);
    const checkpoint from = first.checkpoint();
    stream<token> second = open(from);
    cells early;
    if (seed_ % 3 != 0) {
      const auto one = co_await levada::with_timeout(next_cell(second, early), duration::zero());
      std::ignore = one;
    }
    first.drain();
    second.drain();
    const cells drained = co_await read_cells(first, automatic, nullptr);
    cells resumed = co_await read_cells(second, automatic, nullptr);
    if (!early.empty() && early.back().failed) {
      resumed.clear();  // The stream has thrown the same failure again.
    }
    resumed.insert(resumed.begin(), early.begin(), early.end());
    for (const cells& got : {drained, resumed}) {
      const auto rest = std::span(expected_).subspan(place);
      if (keeps_prefixes_) {
        require_cells(got, rest.first(std::min(got.size(), rest.size())), from);
      }
      require(std::ranges::none_of(got, [](cell each) { return each.value == token::moved_from; }),
              "a drain gives an element that was moved from");
    }
  }

  /// Drains a stream and resumes it, three times over. Where the chain neither groups nor draws,
  /// the output is that of a whole pass. drain_test.cpp holds the other chains to their elements.
  task<void> drain_and_resume() {
    std::optional<checkpoint> from;
    cells whole;
    for (std::uint64_t round = 0; round < 3; ++round) {
      stream<token> source = open(from);
      cells got = co_await read_cells(source, ((seed_ / 4) + round) % 5, nullptr);
      if (tuning_ % 2 == 0) {
        co_await levada::sleep_for(std::chrono::seconds(1));  // Queues fill meanwhile.
      }
      source.drain();
      try {
        const cells drained = co_await read_cells(source, automatic, nullptr);
        got.insert(got.end(), drained.begin(), drained.end());
        from = checkpoint::parse(source.checkpoint().to_string());
      } catch (const checkpoint_error& refusal) {
        require(std::string_view(refusal.what()).starts_with("this stream has no"), refusal.what());
        require(!keeps_prefixes_, refusal.what());
        co_return;
      }
      if (std::ranges::any_of(got, &cell::failed)) {
        co_return;
      }
      whole.insert(whole.end(), got.begin(), got.end());
      stream<token> after = open(from);
      const cells rest = co_await read_cells(after, automatic, nullptr);
      if (keeps_prefixes_) {
        require_cells(whole, std::span(expected_).first(std::min(whole.size(), good_)), from);
        require_cells(rest, std::span(expected_).subspan(whole.size()), from);
      }
    }
  }

  /// Fails one move or copy of an element after another, in a pass and then in a resumed one.
  task<void> fail_every_move() {
    stream<token> first = open(std::nullopt);
    co_await read_cells(first, good_ / 2, nullptr);
    const std::optional<checkpoint> from =
        seed_ % 2 == 0 ? std::optional(first.checkpoint()) : std::nullopt;
    co_await first.close();
    const auto rest = std::span(expected_).subspan(from ? good_ / 2 : 0);
    for (std::int64_t move = 1, left = 0; left == 0; move += 1 + (move / 16)) {
      stream<token> source = open(from);
      token::moves_left = move;
      cells got;
      bool failed = false;
      try {
        for (bool more = true; more;) {
          more = co_await next_cell(source, got);
        }
      } catch (const std::exception& failure) {
        require(std::string_view(failure.what()).ends_with("no move"), failure.what());
        failed = true;
      }
      left = std::exchange(token::moves_left, 0);
      co_await source.close();
      require_cells(got, failed ? rest.first(std::min(got.size(), rest.size())) : rest, from);
    }
  }

  /// On the virtual clock, a sleep ends only once nothing else can run.
  task<void> leave_everywhere() {
    co_await levada::sleep_for(std::chrono::seconds(1));
    for (std::size_t place = 0; place <= good_; ++place) {
      const std::int64_t alive_before = token::alive;
      std::optional<stream<token>> source = open(std::nullopt);
      co_await read_cells(*source, place, nullptr);
      if (tuning_ % 2 == 0) {
        co_await source->close();
        source.reset();
      } else {
        source.reset();
        co_await levada::sleep_for(std::chrono::seconds(1));
      }
      require(token::alive == alive_before, fmt::format("leaving at {} leaves elements", place));
    }
  }

 private:
  stream<token> open(const std::optional<checkpoint>& from) {
    return build_(++tuning_).real.open({.epoch = tried_epoch, .from = from});
  }

  task<void> read_rest(std::optional<checkpoint> from, std::size_t place,
                       std::vector<std::string>* saved) {
    stream<token> source = open(from);
    if (saved != nullptr) {
      saved->push_back(source.checkpoint().to_string());
    }
    const cells got = co_await read_cells(source, expected_.size() + 1, saved);
    if (saved != nullptr) {
      saved->push_back(source.checkpoint().to_string());  // After the end, or the failure.
    }
    co_await source.close();
    require_cells(got, std::span(expected_).subspan(place), from);
  }

  void require_cells(const cells& got, std::span<const cell> wanted,
                     const std::optional<checkpoint>& from) const {
    if (!std::ranges::equal(got, wanted)) {
      require(false,
              fmt::format("from {}\n it gives{}\n but must give{}",
                          from ? from->to_string() : "the start", text_of(got), text_of(wanted)));
    }
  }

  void require(bool holds, const std::string& otherwise) const {
    if (!holds) {
      throw std::logic_error(fmt::format(
          "{}\n {}", fmt::join(detail::fingerprint(build_(0).recipe()), " | "), otherwise));
    }
  }

  chain_builder build_;
  std::uint64_t seed_;
  std::uint64_t tuning_;
  cells expected_;        // Up to the first failure, which ends a stream.
  std::size_t good_ = 0;  // The elements before that.
  bool keeps_prefixes_ = false;
};

/// Counts a failure, and goes on with the next chain.
void conform(const chain_builder& build, std::uint64_t seed, bool on_threads) {
  try {
    trial tried(build, seed);
    simulation({.seed = seed, .concurrency = 1 + (seed % 8)}).block_on(tried.resume_everywhere());
    simulation({.seed = seed + 1}).block_on(tried.resume_the_resumed());
    simulation({.seed = seed + 2}).block_on(tried.leave_everywhere());
    simulation({.seed = seed + 3}).block_on(tried.drain_while_resuming());
    simulation({.seed = seed + 4}).block_on(tried.drain_and_resume());
    if (on_threads) {
      runtime({.threads = 1 + (seed % 5)}).block_on(tried.resume_everywhere());
    }
  } catch (const std::exception& failure) {
    BOOST_ERROR("seed " << seed << ": " << failure.what());
    return;
  }
  BOOST_TEST(token::alive == 0);
}

choices choices_for(std::uint64_t seed, std::uint64_t tuning) {
  return {.shape = random_generator(seed), .tuning = random_generator(tuning)};
}

const subject& subject_named(std::string_view name) {
  return *std::ranges::find(subjects(), name, &subject::name);
}

/// Six random chains as lanes, which end at different times.
class ranks_trial {
 public:
  explicit ranks_trial(std::uint64_t seed) : seed_(seed), random_(seed) {
    for (int index = 0; index < lanes; ++index) {
      const cells all = lane_chain(index, 0).model({.path = detail::derive_key(0, 0)});
      for (std::size_t round = 0; round < std::min(all.size(), longest); ++round) {
        whole_.push_back({(round * lanes) + index, all[round].value});
      }
    }
    std::ranges::sort(whole_);
  }

  /// From each position: a step or two on other ranks, and then the rest on yet others.
  task<void> change_ranks_everywhere() {
    lanes_job alone(readers(), 1, 1, std::nullopt);
    for (std::size_t place = 0; place <= whole_.size(); ++place) {
      progress now{{whole_.begin() + static_cast<std::ptrdiff_t>(place), whole_.end()},
                   place,
                   alone.merged()};
      co_await go_on(now, 1 + random_.below(2));
      co_await go_on(now, automatic);
      co_await alone.step();
    }
    co_await alone.close();
  }

 private:
  static constexpr int lanes = 6;
  static constexpr std::size_t longest = 6;

  /// Each element, after its number in the global order of lanes that never end.
  using numbered = std::vector<std::pair<std::uint64_t, std::int64_t>>;

  struct progress {
    numbered left;
    std::uint64_t place;
    checkpoint saved;
  };

  [[nodiscard]] chain lane_chain(int index, std::uint64_t tuning) const {
    choices draw = choices_for(seed_ + index, tuning);
    chain made = random_chain((seed_ * lanes) + index, tuning);
    if (made.recipe().forgets_start) {
      made = some_source(draw.between(0, 9), draw);
    }
    return subject_named("skip_errors").extend(made, draw);
  }

  /// The `shard` gives each chain the random numbers of its model.
  lanes_job::reader_maker readers() {
    const auto lane = [this, tuning = random_()](int index, int /*count*/) {
      return lane_chain(index, tuning).real | levada::shard(0, 1) | levada::take(longest) |
             levada::map([](const token& element) { return element.value; });
    };
    return [lane](std::uint64_t rank, std::uint64_t world) {
      return levada::shard_lanes(lanes, lane, rank, world);
    };
  }

  task<void> go_on(progress& now, std::uint64_t steps) {
    constexpr std::array<std::uint64_t, 4> worlds{1, 2, 3, 6};
    const std::uint64_t world = worlds.at(random_.below(worlds.size()));
    const std::uint64_t size = 1 + random_.below(3);
    const std::uint64_t first = now.place;
    lanes_job job(readers(), world, size, now.saved);
    progress reached = now;
    for (bool any = true, all = true; any && steps != 0; --steps) {
      const std::vector<numbers> batches = co_await job.step();
      for (std::uint64_t rank = 0; rank < world; ++rank) {
        numbers wanted;
        std::erase_if(reached.left, [&](const auto& each) {
          const bool is_next = wanted.size() < size && each.first % world == (first + rank) % world;
          wanted.insert(wanted.end(), is_next ? 1 : 0, each.second);
          return is_next;
        });
        if (batches[rank] != wanted) {
          throw std::logic_error(fmt::format("from {}\n rank {} of {} gives {}\n but must give {}",
                                             now.saved.to_string(), rank, world, batches[rank],
                                             wanted));
        }
      }
      const std::size_t most = std::ranges::max(batches, {}, &numbers::size).size();
      reached.place += most * world;
      any = most != 0;
      all = all && std::ranges::none_of(batches, &numbers::empty);
      if (all) {
        reached.saved = job.merged();
        now = reached;
      }
    }
    co_await job.close();
  }

  std::uint64_t seed_;
  random_generator random_;
  numbered whole_;
};

}  // namespace

chain random_chain(std::uint64_t seed, std::uint64_t tuning) {
  constexpr std::size_t longest = 24;
  choices draw = choices_for(seed, tuning);
  chain made = some_source(draw.between(0, 20), draw);
  for (std::uint64_t left = draw.between(2, 6); left != 0; --left) {
    made = some_subject(draw).extend(made, draw);
  }
  if (made.may_fail && draw.shape.chance(0.7)) {
    made = subject_named("skip_errors").extend(made, draw);
  }
  if (draw.shape.chance(0.3)) {
    return made;
  }
  return made.then(made.real | levada::take(longest), [](cells all) {
    all.resize(std::min(all.size(), std::size_t{longest}));
    return all;
  });
}

std::uint64_t chain_count() {
  const char* const asked = std::getenv("LEVADA_CHAINS");
  return asked != nullptr ? std::stoull(asked) : 1000;
}

BOOST_AUTO_TEST_SUITE(conformance)

BOOST_AUTO_TEST_CASE(every_stage_follows_its_model) {
  for (const subject& tried : subjects()) {
    BOOST_TEST_CONTEXT(tried.name) {
      for_each_seed(6, [&](std::uint64_t seed) {
        const auto build = [&](std::uint64_t tuning) {
          choices draw = choices_for(seed, tuning);
          return tried.extend(some_source(3 * seed, draw), draw);
        };
        conform(build, seed, true);
      });
    }
  }
}

BOOST_AUTO_TEST_CASE(every_stage_hands_on_an_error_at_every_position) {
  constexpr std::size_t length = 7;
  for (const subject& tried : subjects()) {
    BOOST_TEST_CONTEXT(tried.name) {
      for_each_seed(2 * length, [&](std::uint64_t seed) {
        const auto build = [&](std::uint64_t tuning) {
          choices draw = choices_for(seed, tuning);
          const chain source = some_source(length, draw);
          const std::int64_t bad = source.model({}).at(seed / 2).value;
          const auto fails = [bad](std::int64_t value) { return value == bad; };
          const chain made = tried.extend(failing(source, fails, draw), draw);
          return seed % 2 == 0 ? made : subject_named("skip_errors").extend(made, draw);
        };
        conform(build, seed, false);
      });
    }
  }
}

BOOST_AUTO_TEST_CASE(every_stage_hands_on_the_exception_of_a_move) {
  for (const subject& tried : subjects()) {
    // It would skip the exception, and go on with fewer elements than its model.
    if (tried.extend == &with_skip_errors) {
      continue;
    }
    BOOST_TEST_CONTEXT(tried.name) {
      for_each_seed(4, [&](std::uint64_t seed) {
        const auto build = [&](std::uint64_t tuning) {
          choices draw = choices_for(seed, tuning);
          return tried.extend(some_source(9, draw), draw);
        };
        simulation({.seed = seed}).block_on(trial(build, seed).fail_every_move());
        BOOST_TEST(token::alive == 0);
      });
    }
  }
}

BOOST_AUTO_TEST_CASE(random_chains_follow_their_model) {
  for_each_seed(chain_count(), [&](std::uint64_t seed) {
    conform([seed](std::uint64_t tuning) { return random_chain(seed, tuning); }, seed,
            seed % 8 == 0);
  });
}

BOOST_AUTO_TEST_CASE(lanes_change_their_ranks_at_every_position) {
  for_each_seed(chain_count() / 50, [&](std::uint64_t seed) {
    ranks_trial tried(seed);
    if (seed % 4 == 3) {
      runtime({.threads = 3}).block_on(tried.change_ranks_everywhere());
    } else {
      simulation({.seed = seed}).block_on(tried.change_ranks_everywhere());
    }
    BOOST_TEST(token::alive == 0);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
