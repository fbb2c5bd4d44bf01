// Errors, tasks, channels, the runtime and the simulation.

#include <csignal>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>

#include <levada/runtime/asio.hpp>

#include "released/names.hpp"

namespace user {
struct image {
  std::vector<char> pixels;
};
void changing_files() {
  use(levada::simulated_io{.shrink_chance = 0.1,
                           .grow_chance = 0.1,
                           .replace_chance = 0.1,
                           .no_descriptor_chance = 0.1,
                           .close_error_chance = 0.1,
                           .abandon_chance = 0.1});
}

levada::task<void> locking(levada::async_mutex& mutex) {
  levada::async_mutex::guard held = co_await mutex.lock();
  const levada::async_mutex::guard moved = std::move(held);
}

boost::asio::awaitable<int> one_in_asio() { co_return 1; }

levada::task<int> asio_coroutines(levada::runtime& runtime,
                                  std::vector<boost::asio::awaitable<int>> first,
                                  std::vector<boost::asio::awaitable<int>> second) {
  are<int>(runtime.block_on(one_in_asio()));
  use(levada::task<int>(one_in_asio()), levada::all(std::move(first)),
      levada::race(std::move(second)),
      levada::with_signal_handler(one_in_asio(), [](int /*signal*/) {}, SIGINT));
  co_return co_await one_in_asio();
}

void sockets(boost::asio::ip::tcp::socket kept, boost::asio::ip::tcp::socket given) {
  are<levada::reader<std::string>>(levada::from_socket(kept),
                                   levada::from_socket(std::move(given)));
}

}  // namespace user

template <>
struct levada::byte_size_of<user::image> {
  std::size_t operator()(const user::image& held) const { return levada::byte_size(held.pixels); }
};

namespace user {

template <class... Errors>
constexpr bool are_errors = (std::derived_from<Errors, levada::error> && ...);

static_assert(
    are_errors<levada::usage_error, levada::data_error, levada::io_error, levada::checkpoint_error,
               levada::memory_limit_error, levada::deadlock_error, levada::device_error,
               levada::graph_error, levada::program_error>);
static_assert(std::derived_from<levada::error, std::runtime_error>);
static_assert(std::derived_from<levada::cancelled, std::exception> &&
              !are_errors<levada::cancelled>);
static_assert(std::uniform_random_bit_generator<levada::random_generator>);
static_assert(
    std::same_as<levada::task<int>::value_type, levada::async_generator<int>::value_type>);
static_assert(std::same_as<levada::sender<int>::value_type, levada::receiver<int>::value_type>);

void basics() {
  are<std::error_code>(levada::io_error("a file", std::error_code()).code());
  const levada::natural count = 3;
  levada::random_generator random(7);
  const levada::process_rank place = levada::rank_from_environment();
  are<std::uint64_t>(count.value(), levada::automatic.value(), random(), random.below(count),
                     place.rank, place.world, levada::byte_size(image()));
  use(random.uniform(), random.chance(0.5), place == levada::process_rank());

  const levada::trace timeline(levada::trace_options{.max_spans = 10});
  timeline.add("track", "name", levada::trace::time_point(), levada::time_point());
  timeline.save(timeline.to_json());
}

levada::task<int> one() { co_return 1; }
levada::task<> nothing() { co_return; }
levada::async_generator<int> ones() { co_yield 1; }

levada::task<void> spawn_one(levada::task_group& group) {
  co_await group.spawn(nothing());
  group.cancel();
}

levada::task<void> tasks(std::vector<levada::task<int>> many, std::vector<levada::task<int>> more,
                         std::vector<levada::task<void>> effects) {
  const levada::time_point start = co_await levada::now();
  co_await levada::sleep_for(levada::duration(1ms));
  co_await levada::sleep_until(start);
  co_await levada::yield();
  co_await levada::all(nothing(), nothing());
  co_await levada::all(std::move(effects));
  are<std::tuple<int, std::monostate>>(co_await levada::all(one(), nothing()));
  are<std::vector<int>>(co_await levada::all(std::move(many)));
  are<std::tuple<levada::if_happened<int>, bool>>(co_await levada::race(one(), nothing()));
  const levada::chosen<int> winner = co_await levada::race(std::move(more));
  use(winner.index, winner.value);
  const levada::task_group_options few{.limit = 2};
  co_await levada::with_task_group(&spawn_one, few);
  are<int>(co_await levada::offload(&std::getchar));
  are<int>(co_await levada::wait_for_signal(SIGTERM, SIGINT));
  auto handled = levada::with_signal_handler(
      levada::wait_for_signal(SIGHUP), [](int /*number*/) {}, SIGTERM, SIGINT);
  are<int>(co_await std::move(handled));
  levada::async_generator<int> source = ones();
  are<std::optional<int>>(co_await source.next());
  are<std::optional<int>>(co_await levada::with_timeout(one(), 1s));
  are<bool>(co_await levada::with_timeout(nothing(), start));
}

levada::task<void> channels(levada::time_point deadline) {
  auto [tx, rx] = levada::make_channel<int>(4);
  std::vector<int> values(2);
  are<bool>(co_await tx.send(1));
  are<bool>(co_await tx.send(values[0]));
  are<std::optional<int>>(co_await rx.receive());
  are<std::size_t>(co_await tx.send_many(values));
  are<std::size_t>(co_await rx.receive_many(values, 8));
  are<levada::send_result>(tx.try_send(1), tx.send_blocking(1), tx.send_blocking(1, deadline));
  are<levada::receive_result<int>>(rx.try_receive(), rx.receive_blocking(),
                                   rx.receive_blocking(deadline));
  using enum levada::channel_status;
  are<levada::channel_status>(tx.try_send(1).status(), rx.try_receive().status(), done, full, empty,
                              closed, timed_out);
  std::cout << done << tx.try_send(1) << rx.try_receive() << *rx.try_receive();
  use(tx.closed(), rx.closed(), tx.capacity(), rx.capacity(), static_cast<bool>(tx.try_send(1)));

  are<std::tuple<std::optional<bool>, std::optional<std::optional<int>>, bool>>(
      co_await levada::select(tx.send(1), rx.receive(), levada::sleep_until(deadline)));
  std::vector<decltype(rx.receive())> receives;
  are<levada::chosen<std::optional<int>>>(co_await levada::select(std::move(receives)));

  tx.fail(std::current_exception());
  rx.fail(levada::data_error("why"));
  tx.close();
  rx.close();
  tx = levada::sender<int>();
  rx = levada::receiver<int>();
}

levada::task<void> connectors() {
  const levada::connector_options options{.producers = 2, .consumers = 2, .capacity = 4};
  const levada::connector<int> ends = levada::make_connector<int>(options);
  const levada::connector_producer<int>& producer = ends.producers[0];
  const levada::connector_consumer<int>& consumer = ends.consumers[0];
  co_await producer.push(1);
  producer.end_epoch();
  producer.fail(levada::data_error("why"));
  producer.close();
  const levada::popped<int> item = co_await consumer.pop();
  use(item.value(), item.end_of_epoch(), item.end_of_stream());

  const levada::broadcast<int> news(2);
  const levada::subscriber<int> listener = news.subscribe();
  are<bool>(co_await news.send(1));
  are<std::optional<int>>(co_await listener.receive());
  news.fail(levada::data_error("why"));
  news.close();

  const std::pair<std::vector<levada::contributor<int>>, levada::gather<int>> round =
      levada::make_gather<int>(2);
  are<bool>(co_await round.first[0].send(1));
  are<std::optional<std::vector<int>>>(co_await round.second.receive());
  round.first[0].fail(levada::data_error("why"));
  round.first[0].close();
}

void runtimes(boost::asio::io_context& context) {
  using enum levada::io_backend;
  use(automatic, threads);
  const levada::runtime_options options{.threads = 2, .offload_threads = 2, .io = io_uring};
  levada::runtime own(options);
  use(own.block_on(one()), own.threads());
  are<std::string_view>(own.io_backend());

  levada::runtime adopted = levada::adopt(context, options);
  boost::asio::steady_timer timer(context);
  are<levada::use_task_t>(levada::use_task);
  are<levada::task<void>>(timer.async_wait(levada::use_task));
  are<std::future<int>>(levada::async_run(adopted, one(), boost::asio::use_future));
  are<std::future<void>>(
      levada::async_run(adopted, levada::sleep_for({}), boost::asio::use_future));

  levada::for_each_seed(10, [](std::uint64_t seed) {
    const levada::simulated_io io{.longest_delay = 1ms,
                                  .short_chance = 0.5,
                                  .longest_read = 1,
                                  .error_chance = 0.5,
                                  .fail_at_call = 3};
    levada::simulation simulated(levada::simulation_options{.seed = seed,
                                                            .concurrency = 2,
                                                            .longest_run = 2,
                                                            .cancel_at_step = 2,
                                                            .io = io,
                                                            .patience = 1s});
    use(simulated.block_on(one()), simulated.raise(SIGTERM), simulated.steps(),
        simulated.io_calls());
  });
}

}  // namespace user
