// Random senders and receivers use every operation on a few channels, while closes, failures,
// timeouts and cancellations cut in. Afterwards their books must balance.
//
// Each actor has a home channel, and each wait without a timeout includes that channel. The last
// sender or receiver of a channel closes it. So only a lost wake-up can leave them all waiting.

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <memory>

#include <levada/base/random.hpp>
#include <levada/channel/select.hpp>
#include <levada/channel/timeout.hpp>
#include <levada/runtime/runtime.hpp>

#include "channel/channel_test.hpp"

BOOST_AUTO_TEST_SUITE(conservation)

namespace {

void require(bool holds, const char* rule) {
  if (!holds) {
    throw std::logic_error(std::string("broken: ") + rule);
  }
}

struct lane {
  explicit lane(std::size_t capacity) { std::tie(tx, rx) = make_channel<parcel>(capacity); }

  levada::sender<parcel> tx;
  levada::receiver<parcel> rx;
  std::atomic<int> senders = 0;
  std::atomic<int> receivers = 0;
};

/// Which parcel passed through which channel.
using entry = std::pair<const lane*, int>;

/// Hides from `with_timeout` that an operation can be selected, so that it is cancelled instead.
template <class Operation>
task<levada::detail::await_result<Operation>> as_task(Operation operation) {
  co_return co_await std::move(operation);
}

class actor {
 public:
  static constexpr int most_parcels = 64;

  actor(int number, std::deque<lane>& lanes, lane& home, bool sends, std::uint64_t key)
      : lanes_(lanes), home_(home), sends_(sends), random_(key), first_id_(number * most_parcels) {
    parcels.reserve(most_parcels);
    ++peers();
  }

  task<void> live(std::uint64_t most_steps) {
    auto work = take_steps(most_steps - random_.below(most_steps / 2));
    if (random_.chance(0.2)) {
      static_cast<void>(co_await levada::with_timeout(std::move(work), 2 * moment()));
    } else {
      co_await std::move(work);
    }
    if (--peers() == 0) {
      home_.tx.close();
    }
  }

  std::vector<parcel> parcels;  ///< Every one that it has offered, still in its place.
  std::vector<entry> sent;
  std::vector<entry> received;

 private:
  task<void> take_steps(std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; ++i) {
      auto step = random_.chance(0.4) ? mingle(lanes_[random_.below(lanes_.size())])
                  : sends_            ? send()
                                      : receive();
      try {
        co_await std::move(step);
      } catch (const mishap&) {
        require(std::ranges::any_of(lanes_, [](const lane& each) { return each.rx.closed(); }),
                "a channel that has failed is closed");
      }
    }
  }

  task<void> send() {
    const levada::sender<parcel>& tx = home_.tx;
    const int id = next_id();
    const std::uint64_t way = random_.below(6);
    if (way == 0) {
      note_send(home_, id, static_cast<bool>(tx.try_send(make())));
    } else if (way == 1) {
      const auto delivered = co_await levada::with_timeout(tx.send(make()), moment());
      note_send(home_, id, delivered == true);
    } else if (way == 2) {
      const auto delivered = co_await levada::with_timeout(as_task(tx.send(make())), moment());
      note_send(home_, id, delivered == true);
    } else if (way == 3) {
      for (int i = 0; i < 3; ++i) {
        make();
      }
      const auto count =
          co_await levada::with_timeout(tx.send_many(std::span(parcels).last(3)), moment());
      for (int i = 0; i < static_cast<int>(count.value_or(0)); ++i) {
        note_send(home_, id + i, true);
      }
    } else {
      const bool delivered = co_await tx.send(make());
      require(delivered || tx.closed(), "only a closed channel refuses a send");
      note_send(home_, id, delivered);
    }
  }

  task<void> receive() {
    const levada::receiver<parcel>& rx = home_.rx;
    const std::uint64_t way = random_.below(6);
    if (way == 0) {
      note_receive(home_, rx.try_receive());
    } else if (way == 1) {
      note_case(home_, co_await levada::with_timeout(rx.receive(), moment()));
    } else if (way == 2) {
      note_case(home_, co_await levada::with_timeout(as_task(rx.receive()), moment()));
    } else if (way == 3) {
      std::vector<parcel> values;
      const std::size_t count = co_await rx.receive_many(values, 1 + random_.below(4));
      require(count == values.size(), "receive_many counts what it gives");
      for (const parcel& value : values) {
        received.emplace_back(&home_, value.id);
      }
    } else {
      const auto value = co_await rx.receive();
      require(value || rx.closed(), "only a closed channel gives nothing");
      note_receive(home_, value);
    }
  }

  task<void> mingle(lane& other) {
    const std::uint64_t way = random_.below(100);
    if (way == 0) {
      other.rx.close();
    } else if (way == 1) {
      other.tx.fail(mishap("failed"));
    } else if (way < 30) {
      co_await levada::sleep_for(moment());
    } else {
      lane& out = sends_ ? home_ : other;
      lane& in = sends_ ? other : home_;
      const int id = next_id();
      const levada::duration limit = way < 65 ? moment() : levada::duration::max();
      const auto [delivered, value, late] =
          co_await levada::select(out.tx.send(make()), in.rx.receive(), levada::sleep_for(limit));
      require((delivered ? 1 : 0) + (value ? 1 : 0) + (late ? 1 : 0) == 1, "one case wins");
      note_send(out, id, delivered == true);
      note_case(in, value);
    }
  }

  std::atomic<int>& peers() { return sends_ ? home_.senders : home_.receivers; }

  /// There are few lengths, so that deadlines often coincide.
  levada::duration moment() { return std::chrono::microseconds(10 * random_.below(3)); }

  [[nodiscard]] int next_id() const { return first_id_ + static_cast<int>(parcels.size()); }
  parcel&& make() { return std::move(parcels.emplace_back(next_id())); }

  void note_send(const lane& through, int id, bool delivered) {
    if (delivered) {
      sent.emplace_back(&through, id);
    }
  }

  void note_receive(const lane& through, const std::optional<parcel>& value) {
    if (value) {
      received.emplace_back(&through, value->id);
    }
  }

  void note_case(const lane& through, const std::optional<std::optional<parcel>>& value) {
    if (value) {
      note_receive(through, *value);
    }
  }

  std::deque<lane>& lanes_;
  lane& home_;
  bool sends_;
  levada::random_generator random_;
  int first_id_;
};

class scenario {
 public:
  explicit scenario(std::uint64_t seed) {
    levada::random_generator random(seed);
    for (std::uint64_t lanes = 1 + random.below(2); lanes != 0; --lanes) {
      lane& home = lanes_.emplace_back(random.below(4));
      for (const bool sends : {true, false}) {
        for (std::uint64_t count = 1 + random.below(2); count != 0; --count) {
          actors_.emplace_back(static_cast<int>(actors_.size()), lanes_, home, sends, random());
        }
      }
    }
  }

  task<void> run(std::uint64_t most_steps = 16) {
    std::vector<task<void>> lives;
    for (actor& each : actors_) {
      lives.push_back(each.live(most_steps));
    }
    return levada::all(std::move(lives));
  }

  /// Throws unless the books balance. Gives the number of parcels that were sent.
  std::size_t audit() {
    std::vector<entry> sent;
    std::vector<entry> arrived = buffered();
    for (const actor& each : actors_) {
      const auto moved = std::ranges::count(each.parcels, parcel::gone, &parcel::id);
      require(moved == std::ssize(each.sent), "only what was delivered is moved from");
      sent.insert(sent.end(), each.sent.begin(), each.sent.end());
      arrived.insert(arrived.end(), each.received.begin(), each.received.end());

      std::map<entry, int> latest;
      for (const auto& [through, id] : each.received) {
        require(std::exchange(latest[{through, id / actor::most_parcels}], id) <= id,
                "a sender's parcels arrive in order");
      }
    }
    std::sort(sent.begin(), sent.end());
    std::sort(arrived.begin(), arrived.end());
    require(sent == arrived, "what was sent is what was received or is still buffered");
    return sent.size();
  }

 private:
  std::vector<entry> buffered() {
    std::vector<entry> left;
    for (const lane& each : lanes_) {
      std::size_t count = 0;
      try {
        for (; const auto value = each.rx.try_receive(); ++count) {
          left.emplace_back(&each, value->id);
        }
      } catch (const mishap&) {
        // It comes after the last element.
      }
      require(count <= each.rx.capacity(), "a channel holds no more than its capacity");
    }
    return left;
  }

  std::deque<lane> lanes_;
  std::deque<actor> actors_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(nothing_is_lost_or_repeated_over_ten_thousand_seeds) {
  std::size_t traffic = 0;
  levada::for_each_seed(10'000, [&](std::uint64_t seed) {
    scenario world(seed);
    levada::simulation({.seed = seed}).block_on(world.run());
    traffic += world.audit();
  });
  BOOST_TEST(traffic > 0U);
}

BOOST_AUTO_TEST_CASE(nor_after_a_cancellation_at_any_step) {
  std::size_t traffic = 0;
  levada::test::at_every_step(60, [&](std::uint64_t seed, std::uint64_t step) {
    scenario world(seed);
    const bool more = levada::test::run_until_cancelled(world.run(5), seed, step);
    traffic += world.audit();
    return more;
  });
  BOOST_TEST(traffic > 0U);
}

BOOST_AUTO_TEST_CASE(nor_on_more_threads_than_cores_with_and_without_a_cancellation) {
  levada::runtime runtime({.threads = std::max(8U, 2 * std::thread::hardware_concurrency())});
  std::size_t traffic = 0;
  levada::for_each_seed(150, [&](std::uint64_t seed) {
    // Several at once, so that there is work for every thread.
    std::deque<scenario> worlds;
    std::vector<task<bool>> runs;
    for (std::uint64_t i = 0; i < 8; ++i) {
      const levada::duration limit = i % 2 == 0 ? levada::duration::max() : 20us * (seed % 50);
      runs.push_back(levada::with_timeout(worlds.emplace_back((8 * seed) + i).run(), limit));
    }
    runtime.block_on(levada::all(std::move(runs)));
    for (scenario& world : worlds) {
      traffic += world.audit();
    }
  });
  BOOST_TEST(traffic > 0U);
}

BOOST_AUTO_TEST_SUITE_END()
