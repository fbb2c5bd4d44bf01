// Does not compile. Each mistake must cause one error, with the words that its comment gives.

#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/this_coro.hpp>

#include <levada/async/signal.hpp>
#include <levada/async/time.hpp>
#include <levada/channel/channel.hpp>
#include <levada/formats/framed.hpp>
#include <levada/graph/graph.hpp>
#include <levada/runtime/simulation.hpp>
#include <levada/stages/batch.hpp>
#include <levada/stages/cache.hpp>
#include <levada/stages/distinct.hpp>
#include <levada/stages/filter.hpp>
#include <levada/stages/flat_map.hpp>
#include <levada/stages/for_each.hpp>
#include <levada/stages/generate.hpp>
#include <levada/stages/loop.hpp>
#include <levada/stages/range.hpp>
#include <levada/stages/reduce.hpp>
#include <levada/stages/scan.hpp>
#include <levada/stages/shard_lanes.hpp>
#include <levada/stages/skip_errors.hpp>
#include <levada/stages/tee.hpp>
#include <levada/stages/transform.hpp>

void make_mistakes(const levada::reader<int>& numbers, const levada::stream<int>& opened) {
  // error: must take the reader's element
  (void)(numbers | levada::map([](const std::string& text) { return text.size(); }));
  // error: must take a lane's index and the count of lanes
  levada::shard_lanes(4, [](int index) { return levada::range(index); }, 0, 1);
  // error: must not be a mutable lambda
  (void)(numbers | levada::map([count = 0](int value) mutable { return value + count++; }));
  // error: must return a value
  (void)(numbers | levada::map([](int /*value*/) {}));
  // error: must start with a source
  (void)(levada::batch(2) | levada::cache());
  // error: levada::from
  (void)(std::vector<int>() | levada::batch(2));
  // error: before open()
  (void)(opened | levada::batch(2));
  // error: must be a stage
  (void)(numbers | [](int value) { return value; });
  // error: return bool
  (void)(numbers | levada::filter([](int /*value*/) {}));
  // error: must take the reader's element
  (void)(numbers | levada::flat_map([](const std::string& text) { return text; }));
  // error: must return a reader, a container
  (void)(numbers | levada::flat_map([](int /*value*/) {}));
  // error: must return a levada::reader
  (void)(numbers | levada::interleave([](int value) { return value; }));
  // error: needs a reader of containers
  (void)(numbers | levada::unbatch());
  // error: must return the output
  (void)(numbers | levada::scan(0, [](int& sum, int value) { sum += value; }));
  // error: must return a levada::async_generator
  (void)levada::generate([] { return 1; });
  // error: must take a levada::stream
  (void)(numbers | levada::transform([](int value) { return value; }));
  // error: for_each's function must take
  (void)levada::for_each(numbers, [](const std::string& /*text*/) {});
}

void make_mistakes_in_services(const levada::reader<int>& numbers) {
  // error: generate's state must be a number
  (void)levada::generate(std::vector<int>(), [](std::vector<int>& /*at*/) { return 1; });
  // error: must take its state as a State&
  (void)levada::generate(0, [](int /*at*/) -> levada::async_generator<int> { co_yield 1; });
  // error: distinct by columns needs a reader of records
  (void)(numbers | levada::distinct("id"));
  // error: each of tee's consumers must take a reader
  (void)levada::tee(numbers, [](int value) { return value; });
  // error: reduce's function must take the state
  (void)levada::reduce(numbers, 0, [](int sum) { return sum; });
}

levada::task<void> effect(int value);
levada::task<bool> judge(int value);
levada::task<levada::task<void>> promise_effect(int value);
levada::async_generator<int> produce(int value);

void drop_awaitables(const levada::reader<int>& numbers, const levada::sender<int>& tx,
                     const levada::receiver<int>& rx, const levada::sender<char>& letters) {
  // error: must not return an operation
  (void)levada::for_each(numbers, [&](int value) { return tx.send(value); });
  // error: must not return an operation
  (void)(numbers | levada::map([&](int /*value*/) { return rx.receive(); }));
  const auto step = [&](std::span<int> /*all*/) { return letters.send('a'); };
  // error: must not return an operation
  (void)(numbers | levada::loop(step, [](int value) { return value == 0; }));
  // error: must not return an operation
  (void)levada::graph().node([] { return levada::sleep_for(levada::duration()); });
  // error: must not give another awaitable
  (void)levada::for_each(numbers, &promise_effect);
  // error: must not be a generator
  (void)levada::for_each(numbers, &produce);
  // error: cannot be a coroutine
  (void)(numbers | levada::filter(&judge));
  // error: this callback is not awaited
  (void)levada::with_signal_handler(effect(0), &effect, 1);
  // error: this callback is not awaited
  (void)levada::skip_errors([](const std::exception& /*failure*/) { return effect(0); });
  // error: this callback is not awaited
  levada::for_each_seed(1, [](std::uint64_t /*seed*/) { return effect(0); });
}

boost::asio::awaitable<void> effect_in_asio(int value) {
  // error: levada::async_run
  co_await effect(value);
}

boost::asio::awaitable<int> value_in_asio(int value);

void forget_the_bridge(const levada::reader<int>& numbers) {
  // error: as a task, include <levada/runtime/asio.hpp>
  (void)levada::for_each(numbers, &effect_in_asio);
  // error: as a task, include <levada/runtime/asio.hpp>
  (void)(numbers | levada::map(&value_in_asio));
}

// The message comes once for each type of executor, so each of these has its own.
template <int>
struct some_executor {};

boost::asio::awaitable<void, some_executor<1>> receive_in_asio(levada::receiver<int>& numbers) {
  // error: levada::async_run
  co_await numbers.receive();
}

boost::asio::awaitable<void, some_executor<2>> read_in_asio(levada::stream<int>& numbers) {
  // error: levada::async_run
  co_await numbers.next();
}

boost::asio::awaitable<char> letter_in_asio();

levada::task<void> await_asio_without_the_bridge() {
  // error: as a task, include <levada/runtime/asio.hpp>
  co_await letter_in_asio();
  // error: give it the completion token levada::use_task
  co_await boost::asio::this_coro::executor;
}

void make_mistakes_in_formats() {
  const auto size_of = [](std::string_view bytes) { return bytes.size(); };
  // error: frame must take a std::string_view, return the size
  levada::read_framed("a", [](std::string_view bytes) { return bytes.size() > 4; }, size_of);
  // error: return a value that is no view of it
  levada::read_framed("a", size_of, [](std::string_view record) { return record.substr(1); });
}
