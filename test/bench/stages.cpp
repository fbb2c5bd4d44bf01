// Chains within one process, beside nested Asio coroutines, oneTBB's pipeline and one thread.

#include <chrono>
#include <ctime>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#ifdef LEVADA_HAS_TBB
#include <tbb/parallel_pipeline.h>
#endif

#include <levada/levada.hpp>

#include "bench/harness.hpp"

namespace {

namespace asio = boost::asio;
using levada::bench::contender;
using number_reader = levada::reader<std::int64_t>;

constexpr auto add_one = [](std::int64_t value) { return value + 1; };
constexpr auto triple = [](std::int64_t value) { return 3 * value; };
constexpr auto mix_bits = [](std::int64_t value) { return value ^ (value >> 3); };

/// A chain of dependent multiplications, which takes as long on any thread.
std::int64_t compute(std::int64_t value, std::uint64_t rounds) {
  auto state = static_cast<std::uint64_t>(value);
  for (std::uint64_t i = 0; i < rounds; ++i) {
    state = levada::detail::scramble(state + i);
  }
  return static_cast<std::int64_t>(state >> 32U);
}

/// Depends on the order of its values.
struct ordered_sum {
  void operator()(std::int64_t value) { total = (3 * total) + static_cast<std::uint64_t>(value); }
  std::uint64_t total = 0;
};

levada::task<std::uint64_t> sum_by_next(number_reader source) {
  ordered_sum sum;
  auto stream = source.open();
  while (const auto value = co_await stream.next()) {
    sum(*value);
  }
  co_return sum.total;
}

/// Its elements pass through the stages one by one, as a live source's do.
levada::async_generator<std::int64_t> count_to(std::int64_t count) {
  for (std::int64_t value = 0; value < count; ++value) {
    co_yield value;
  }
}

contender by_next(std::string name, levada::runtime& runtime, const number_reader& source) {
  return {std::move(name), [&runtime, source] { return runtime.block_on(sum_by_next(source)); }};
}

contender by_for_each(std::string name, levada::runtime& runtime, const number_reader& source) {
  return {std::move(name), [&runtime, source] {
            ordered_sum sum;
            runtime.block_on(levada::for_each(source, std::ref(sum)));
            return sum.total;
          }};
}

template <int Depth>
asio::awaitable<std::optional<std::int64_t>> asio_next(std::int64_t& next, std::int64_t count) {
  if constexpr (Depth == 0) {
    co_return next < count ? std::optional(next++) : std::nullopt;
  } else {
    const std::optional<std::int64_t> value = co_await asio_next<Depth - 1>(next, count);
    const auto function = std::get<Depth - 1>(std::tuple(add_one, triple, mix_bits));
    co_return value ? std::optional(function(*value)) : std::nullopt;
  }
}

asio::awaitable<void> asio_sum(std::int64_t count, ordered_sum& sum) {
  std::int64_t next = 0;
  while (const std::optional<std::int64_t> value = co_await asio_next<3>(next, count)) {
    sum(*value);
  }
}

std::uint64_t nested_awaitables(std::int64_t count) {
  ordered_sum sum;
  asio::io_context context(1);
  asio::co_spawn(context, asio_sum(count, sum), asio::detached);
  context.run();
  return sum.total;
}

/// Empty without oneTBB.
template <class Function>
std::function<levada::bench::sample()> tbb_pipeline([[maybe_unused]] std::int64_t count,
                                                    [[maybe_unused]] std::size_t tokens,
                                                    [[maybe_unused]] Function function) {
#ifdef LEVADA_HAS_TBB
  return [=] {
    std::int64_t next = 0;
    ordered_sum sum;
    const auto source = [&](tbb::flow_control& flow) {
      if (next == count) {
        flow.stop();
      }
      return next++;
    };
    const auto sink = [&](std::int64_t value) { sum(value); };
    constexpr auto in_order = tbb::filter_mode::serial_in_order;
    tbb::parallel_pipeline(tokens, tbb::make_filter<void, std::int64_t>(in_order, source) &
                                       tbb::make_filter<std::int64_t, std::int64_t>(
                                           tbb::filter_mode::parallel, function) &
                                       tbb::make_filter<std::int64_t, void>(in_order, sink));
    return sum.total;
  };
#else
  return nullptr;
#endif
}

/// Both chains take one element from each of the same readers in turn.
template <class Work>
void compare_lanes(const levada::bench::suite& suite, levada::runtime& runtime, std::string name,
                   std::int64_t count, Work work) {
  static constexpr int lanes = 64;
  const auto lane = [=](std::int64_t index) {
    return levada::range(index, count, lanes) | levada::map(work);
  };
  const number_reader in_lanes =
      levada::shard_lanes(lanes, [=](int index, int /*count*/) { return lane(index); }, 0, 1);
  const number_reader interleaved =
      levada::range(lanes) | levada::interleave(lane, {.cycle = lanes});
  suite.compare(
      {std::move(name), static_cast<std::uint64_t>(count)},
      {by_next("Levada", runtime, in_lanes), by_next("Levada, interleave", runtime, interleaved)});
}

/// The processor time that the whole process takes while a chain waits a second for its source.
levada::task<void> report_waiting() {
  const auto [tx, rx] = levada::make_channel<std::int64_t>(1);
  const number_reader chain =
      levada::from_channel(rx) | levada::map(triple, {.parallel = 4}) | levada::prefetch(2);
  auto stream = chain.open();
  std::ignore = co_await levada::with_timeout(stream.next(), std::chrono::milliseconds(100));
  const std::clock_t start = std::clock();
  std::ignore = co_await levada::with_timeout(stream.next(), std::chrono::seconds(1));
  fmt::print("\nprocessor time while a chain waits for a second: {:.2f} ms\n",
             1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

}  // namespace

int main(int argc, char** argv) {
  const levada::bench::suite suite(argc, argv);
  levada::runtime runtime;
  const std::size_t threads = runtime.threads();

  constexpr std::int64_t many = 3'000'000;
  const number_reader three_maps =
      levada::range(many) | levada::map(add_one) | levada::map(triple) | levada::map(mix_bits);
  suite.compare({"range, three maps, sum", many},
                {by_next("Levada, next()", runtime, three_maps),
                 {"nested asio::awaitable", [] { return nested_awaitables(many); }, 4, 20},
                 by_for_each("Levada, for_each", runtime, three_maps)});

  const number_reader one_by_one = levada::generate([] { return count_to(many); }) |
                                   levada::map(add_one) | levada::map(triple) |
                                   levada::map(mix_bits);
  const auto count_from = [](std::int64_t& next) -> levada::async_generator<std::int64_t> {
    while (next < many) {
      co_yield next++;
    }
  };
  const number_reader with_state = levada::generate(std::int64_t{0}, count_from) |
                                   levada::map(add_one) | levada::map(triple) |
                                   levada::map(mix_bits);
  suite.compare({"a generator, three maps, sum", many, 3},
                {by_next("Levada", runtime, one_by_one),
                 {"nested asio::awaitable", [] { return nested_awaitables(many); }, 1, 2},
                 by_next("Levada, with saved state", runtime, with_state)});

  constexpr std::int64_t some = 1'000'000;
  const number_reader trivial = levada::range(some) | levada::map(triple, {.parallel = threads});
  suite.compare({"ordered parallel map, trivial function", some},
                {by_next("Levada", runtime, trivial),
                 {"oneTBB, a token a thread", tbb_pipeline(some, threads, triple), 4, 10},
                 {"oneTBB, 16 tokens a thread", tbb_pipeline(some, 16 * threads, triple), 4, 10}});

  constexpr std::uint64_t trial_rounds = 10'000'000;
  volatile std::int64_t kept = 0;
  const double trial = levada::bench::seconds_of([&] { kept = compute(kept, trial_rounds); });
  const auto costly = [rounds = static_cast<std::uint64_t>(trial_rounds * 50e-6 / trial)](
                          std::int64_t value) { return compute(value, rounds); };
  const auto few = static_cast<std::int64_t>(2000 * threads);
  const auto one_thread = [&] {
    ordered_sum sum;
    for (std::int64_t value = 0; value < few; ++value) {
      sum(costly(value));
    }
    return sum.total;
  };
  const auto in_parallel = [&](levada::natural calls) {
    return levada::range(few) | levada::map(costly, {.parallel = calls});
  };
  const auto cores = static_cast<double>(threads);
  suite.compare({"ordered parallel map, 50 us function", static_cast<std::uint64_t>(few)},
                {by_next("Levada", runtime, in_parallel(threads)),
                 {"one thread", one_thread, 0.9 * cores, cores},
                 {"oneTBB, 16 tokens a thread", tbb_pipeline(few, 16 * threads, costly)},
                 by_next("Levada, automatic", runtime, in_parallel(levada::automatic))});

  compare_lanes(suite, runtime, "64 lanes, trivial function", some, triple);
  compare_lanes(suite, runtime, "64 lanes, 50 us function", 4 * few, costly);

  runtime.block_on(report_waiting());
}
