#include <array>
#include <chrono>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <variant>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>
#if __has_include(<boost/asio/cancel_after.hpp>)
#include <boost/asio/cancel_after.hpp>
#endif

#include <levada/async/all.hpp>
#include <levada/async/race.hpp>
#include <levada/channel/channel.hpp>
#include <levada/channel/timeout.hpp>
#include <levada/io/detail/file.hpp>
#include <levada/runtime/asio.hpp>
#include <levada/runtime/simulation.hpp>
#include <levada/stages/range.hpp>

#include "runtime/support.hpp"
#include "support/levada_test.hpp"

BOOST_AUTO_TEST_SUITE(asio_bridges)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using namespace levada::test;
using boost::system::system_error;
using levada::task;
using levada::use_task;
using local_socket = asio::local::stream_protocol::socket;

namespace {

struct socket_pair {
  explicit socket_pair(asio::io_context& context) : near(context), far(context) {
    asio::local::connect_pair(near, far);
  }

  local_socket near;
  local_socket far;
};

task<asio::io_context*> this_context() {
  const levada::detail::fiber& self = co_await levada::detail::this_fiber();
  co_return &levada::detail::context_of(self.executor());
}

bool is_aborted(const std::exception_ptr& failure) {
  try {
    if (failure) {
      std::rethrow_exception(failure);
    }
  } catch (const system_error& reported) {
    return reported.code() == asio::error::operation_aborted;
  }
  return false;
}

task<int> doubled(int value) {
  co_await levada::sleep_for(1ms);
  co_return 2 * value;
}

asio::awaitable<int> doubled_in_asio(levada::runtime& runtime, int value) {
  co_return co_await levada::async_run(runtime, doubled(value), asio::use_awaitable);
}

asio::awaitable<std::int64_t> sum_in_asio(levada::runtime& runtime) {
  levada::stream<std::int64_t> numbers = levada::range(5).open();
  std::int64_t sum = 0;
  while (const auto next =
             co_await levada::async_run(runtime, numbers.next(), asio::use_awaitable)) {
    sum += *next;
  }
  co_await levada::async_run(runtime, levada::sleep_for(1ms), asio::use_awaitable);
  co_return sum;
}

asio::awaitable<void> sleep_in_asio(levada::runtime& runtime, bool& tidied) {
  co_await levada::async_run(runtime, tidy_when_cancelled(tidied), asio::use_awaitable);
}

task<void> read_for_ever(local_socket& socket) {
  std::array<char, 1> byte{};
  co_await socket.async_read_some(asio::buffer(byte), use_task);
}

task<void> use_everything(std::string path, std::thread::id expected) {
  co_await levada::race(levada::sleep_for(24h), levada::sleep_for(1ms));
  const auto output = co_await levada::detail::file::create(path, levada::detail::if_exists::fail);
  co_await output.sync();
  BOOST_TEST(std::this_thread::get_id() == expected);
}

/// Adds to `received` each byte that arrives before a short time is up.
task<void> read_in_haste(local_socket& socket, std::string& received) {
  char byte = 0;
  co_await socket.async_read_some(asio::buffer(&byte, 1), use_task);
  received += byte;
}

task<void> write_slowly(local_socket& socket, std::string text) {
  for (const char& byte : text) {
    co_await asio::async_write(socket, asio::buffer(&byte, 1), use_task);
    co_await levada::sleep_for(20us);
  }
}

task<void> read_with_interruptions(local_socket& socket, std::size_t size, std::string& received) {
  while (received.size() < size) {
    co_await levada::race(read_in_haste(socket, received), levada::sleep_for(10us));
  }
}

template <class Initiation>
task<std::string> failure_of_operation(Initiation initiation) {
  try {
    co_await asio::async_initiate<const levada::use_task_t&, void()>(initiation, use_task);
  } catch (const std::exception& failure) {
    co_return failure.what();
  }
  co_return "no failure";
}

asio::awaitable<void> fail_in_asio(boost::system::error_code code) {
  if (code) {
    throw system_error(code);
  }
  co_return;
}

asio::awaitable<void> wait_in_asio(asio::steady_timer& timer) {
  co_await timer.async_wait(asio::use_awaitable);
}

task<void> wait_in_asio_until_cancelled(bool& cancelled) {
  asio::io_context* const context = co_await this_context();
  asio::steady_timer timer(*context, 24h);
  try {
    co_await asio::co_spawn(*context, wait_in_asio(timer), use_task);
  } catch (const levada::cancelled&) {
    cancelled = true;
  }
}

using asio::experimental::concurrent_channel;
using boost::system::error_code;

/// An empty channel's receive times out and loses a race, and a full one's send times out.
template <class Channel, class... Message>
task<void> check_channel_times_out(Message... message) {
  asio::io_context* const context = co_await this_context();
  Channel empty(*context, 1);
  const auto nothing = co_await levada::with_timeout(empty.async_receive(use_task), 1ms);
  const auto [lost, slept] =
      co_await levada::race(empty.async_receive(use_task), levada::sleep_for(1ms));
  BOOST_TEST((!nothing && !lost && slept));

  Channel channel(*context, 1);  // In Boost 1.81, a cancelled receive makes the next send wait.
  co_await channel.async_send(message..., use_task);
  const bool sent = co_await levada::with_timeout(channel.async_send(message..., use_task), 1ms);
  const auto received = co_await levada::with_timeout(channel.async_receive(use_task), 24h);
  BOOST_TEST((!sent && received == 7));
}

template <class Operation>
task<error_code> code_of(Operation operation) {
  try {
    co_await std::move(operation);
  } catch (const system_error& failure) {
    co_return failure.code();
  }
  co_return error_code();
}

asio::awaitable<void> wait_twice_in_asio(asio::steady_timer& first, asio::steady_timer& second) {
  using asio::experimental::awaitable_operators::operator&&;
  co_await (wait_in_asio(first) && wait_in_asio(second));
}

}  // namespace

LEVADA_THREADED_TEST(use_task_gives_results_and_throws_errors) {
  asio::io_context* const context = co_await this_context();
  socket_pair sockets(*context);
  const std::string sent(500'000, 'x');
  std::string received(sent.size(), '\0');
  const auto counts =
      co_await levada::all(asio::async_write(sockets.near, asio::buffer(sent), use_task),
                           asio::async_read(sockets.far, asio::buffer(received), use_task));
  BOOST_TEST(std::get<1>(counts) == sent.size());
  BOOST_TEST((received == sent));

  sockets.near.close();
  const auto ending =
      co_await sockets.far.async_read_some(asio::buffer(received), asio::as_tuple(use_task));
  BOOST_TEST(std::get<0>(ending) == asio::error::eof);

  socket_pair others(*context);  // In Asio, a second read at the end of a stream may wait for ever.
  others.near.close();
  boost::system::error_code thrown;
  try {
    co_await read_for_ever(others.far);
  } catch (const system_error& failure) {
    thrown = failure.code();
  }
  BOOST_TEST(thrown == asio::error::eof);
}

LEVADA_THREADED_TEST(a_cancelled_read_either_happened_or_did_not) {
  asio::io_context* const context = co_await this_context();
  socket_pair sockets(*context);
  std::string sent;
  for (int i = 0; i < 300; ++i) {
    sent += static_cast<char>(i);
  }
  std::string received;
  co_await levada::all(write_slowly(sockets.near, sent),
                       read_with_interruptions(sockets.far, sent.size(), received));
  BOOST_TEST((received == sent));
}

BOOST_AUTO_TEST_CASE(an_operation_that_throws_or_drops_its_handler_is_a_failure) {
  levada::runtime runtime({.threads = 2});
  const auto throwing = [](auto /*handler*/) { throw std::range_error("planned"); };
  const auto dropping = [](auto /*handler*/) {};
  BOOST_TEST(runtime.block_on(failure_of_operation(throwing)) == "planned");
  BOOST_TEST(runtime.block_on(failure_of_operation(dropping)).starts_with("an Asio operation was"));
  BOOST_TEST(levada::simulation().block_on(failure_of_operation(dropping)).starts_with("use_task"));
}

BOOST_AUTO_TEST_CASE(async_run_takes_any_token) {
  levada::runtime runtime({.threads = 2});
  BOOST_TEST(levada::async_run(runtime, doubled(2), asio::use_future).get() == 4);
  BOOST_CHECK_THROW(levada::async_run(runtime, fail_if(true), asio::use_future).get(),
                    std::range_error);
  BOOST_TEST(runtime.block_on(levada::async_run(runtime, doubled(3), use_task)) == 6);

  asio::io_context elsewhere;
  auto awaited = asio::co_spawn(elsewhere, doubled_in_asio(runtime, 4), asio::use_future);
  std::thread::id called_on;
  levada::async_run(runtime, doubled(5),
                    asio::bind_executor(elsewhere, [&](const std::exception_ptr&, int value) {
                      BOOST_TEST(value == 10);
                      called_on = std::this_thread::get_id();
                    }));
  elsewhere.run();
  BOOST_TEST(awaited.get() == 8);
  BOOST_TEST(called_on == std::this_thread::get_id());
}

BOOST_AUTO_TEST_CASE(async_run_takes_whatever_a_task_can_await) {
  levada::runtime runtime({.threads = 2});
  asio::io_context elsewhere;
  auto sum = asio::co_spawn(elsewhere, sum_in_asio(runtime), asio::use_future);
  elsewhere.run();
  BOOST_TEST(sum.get() == 10);

  auto [to, from] = levada::make_channel<int>(1);
  BOOST_TEST(levada::async_run(runtime, to.send(7), asio::use_future).get());
  BOOST_TEST(levada::async_run(runtime, from.receive(), asio::use_future).get().value() == 7);
}

BOOST_AUTO_TEST_CASE(an_adopted_context_runs_tasks_and_returns_when_they_have_ended) {
  const temporary_folder folder;
  asio::io_context context;
  levada::runtime runtime = levada::adopt(context);
  auto done = levada::async_run(runtime, use_everything(folder / "a", std::this_thread::get_id()),
                                asio::use_future);
  asio::post(context,
             [&] { BOOST_CHECK_THROW(runtime.block_on(doubled(1)), levada::usage_error); });
  context.run();
  BOOST_CHECK_NO_THROW(done.get());
}

BOOST_AUTO_TEST_CASE(cancellation_passes_from_asio_through_a_task_and_back) {
  asio::io_context context;
  levada::runtime runtime = levada::adopt(context);
  socket_pair sockets(context);
  asio::cancellation_signal signal;
  std::exception_ptr outcome;
  levada::async_run(
      runtime, read_for_ever(sockets.near),
      asio::bind_cancellation_slot(signal.slot(),
                                   [&](const std::exception_ptr& failure) { outcome = failure; }));
  context.poll();
  signal.emit(asio::cancellation_type::total);
  context.poll();
  BOOST_TEST(!outcome);
  signal.emit(asio::cancellation_type::terminal);
  context.run();
  BOOST_TEST(is_aborted(outcome));
  BOOST_TEST(!signal.slot().has_handler());
}

#if __has_include(<boost/asio/cancel_after.hpp>)
BOOST_AUTO_TEST_CASE(a_token_with_a_timer_cancels_a_task) {
  asio::io_context context;
  levada::runtime runtime = levada::adopt(context);
  socket_pair sockets(context);
  std::exception_ptr outcome;
  levada::async_run(
      runtime, read_for_ever(sockets.near),
      asio::cancel_after(std::chrono::milliseconds(1),
                         [&](const std::exception_ptr& failure) { outcome = failure; }));
  context.run();
  BOOST_TEST(is_aborted(outcome));
}
#endif

BOOST_AUTO_TEST_CASE(cancellation_passes_from_a_task_through_an_asio_coroutine_and_back) {
  levada::runtime runtime({.threads = 3});
  asio::io_context& context = levada::detail::context_of(runtime.executor());
  bool tidied = false;
  auto through_asio =
      asio::co_spawn(asio::make_strand(context), sleep_in_asio(runtime, tidied), use_task);
  runtime.block_on(levada::race(std::move(through_asio), levada::sleep_for(100ms)));
  BOOST_TEST(tidied);
}

BOOST_AUTO_TEST_CASE(the_end_of_a_runtime_aborts_its_operations) {
  std::future<void> done;
  {
    levada::runtime runtime({.threads = 2});
    done = levada::async_run(
        runtime, []() -> task<void> { co_await levada::sleep_for(24h); }(), asio::use_future);
  }
  BOOST_CHECK_THROW(done.get(), system_error);
}

BOOST_AUTO_TEST_CASE(an_adopting_runtime_ends_whatever_its_context_is_doing) {
  for (const std::string_view state : {"running", "stopped", "neglected"}) {
    asio::io_context context;
    socket_pair sockets(context);
    std::exception_ptr outcome;
    std::jthread application;
    {
      levada::runtime runtime = levada::adopt(context);
      levada::async_run(runtime, read_for_ever(sockets.near),
                        [&](const std::exception_ptr& failure) { outcome = failure; });
      context.poll();
      if (state == "running") {
        application = std::jthread([&] { context.run(); });
      } else if (state == "stopped") {
        context.stop();
      }
    }
    application = {};
    BOOST_TEST((state != "stopped" || context.stopped()));
    context.restart();
    context.run();
    BOOST_TEST(is_aborted(outcome), "the context was " << state);
  }
}

LEVADA_THREADED_TEST(use_task_throws_what_an_asio_coroutine_threw) {
  asio::io_context* const context = co_await this_context();
  const std::array<boost::system::error_code, 2> codes{asio::error::eof,
                                                       asio::error::operation_aborted};
  for (const boost::system::error_code& code : codes) {
    boost::system::error_code thrown;
    try {
      co_await asio::co_spawn(*context, fail_in_asio(code), use_task);
    } catch (const system_error& failure) {
      thrown = failure.code();
    }
    BOOST_TEST(thrown == code);
  }
}

BOOST_AUTO_TEST_CASE(an_asio_coroutine_that_is_cancelled_throws_cancelled) {
  bool cancelled = false;
  levada::runtime({.threads = 1})
      .block_on(levada::race(wait_in_asio_until_cancelled(cancelled), doubled(1)));
  BOOST_TEST(cancelled);
}

LEVADA_THREADED_TEST(an_asio_channel_times_out) {
  co_await check_channel_times_out<concurrent_channel<void(error_code, int)>>(error_code(), 7);
  co_await check_channel_times_out<concurrent_channel<void(std::exception_ptr, int)>>(
      std::exception_ptr(), 7);
  co_await check_channel_times_out<concurrent_channel<void(int)>>(7);
}

LEVADA_THREADED_TEST(joined_asio_coroutines_time_out) {
  asio::io_context* const context = co_await this_context();
  asio::steady_timer first(*context, 24h);
  asio::steady_timer second(*context, 24h);
  const bool ended = co_await levada::with_timeout(wait_twice_in_asio(first, second), 5ms);
  BOOST_TEST(!ended);
}

LEVADA_THREADED_TEST(a_cancellation_that_is_not_the_tasks_own_is_an_error) {
  asio::io_context* const context = co_await this_context();
  concurrent_channel<void(error_code, int)> channel(*context, 1);
  const error_code cancelled = asio::experimental::error::channel_cancelled;
  BOOST_TEST(channel.try_send(cancelled, 0));
  const error_code thrown = co_await code_of(channel.async_receive(use_task));
  BOOST_TEST(thrown == cancelled);
}

BOOST_AUTO_TEST_CASE(several_signatures_give_a_variant) {
  using message = std::variant<int, std::string, std::monostate>;
  levada::runtime runtime({.threads = 2});
  const auto given = [&](auto... results) -> message {
    const auto complete = [=](auto handler) { std::move(handler)(results...); };
    return runtime.block_on(
        asio::async_initiate<const levada::use_task_t&, void(error_code, int),
                             void(error_code, std::string), void(error_code)>(complete, use_task));
  };
  BOOST_TEST((given(error_code(), 1) == message(1)));
  BOOST_TEST((given(error_code(), std::string("two")) == message("two")));
  BOOST_TEST((given(error_code()) == message(std::monostate())));
  BOOST_CHECK_THROW(given(error_code(asio::error::eof), 4), system_error);
}

LEVADA_THREADED_TEST(a_signature_of_an_error_alone_is_thrown) {
  asio::io_context* const context = co_await this_context();
  concurrent_channel<void(int)> channel(*context, 1);
  channel.close();
  const error_code thrown = co_await code_of(channel.async_receive(use_task));
  BOOST_TEST((thrown == asio::experimental::error::channel_closed));
}

BOOST_AUTO_TEST_CASE(a_signature_may_have_qualifiers) {
  const auto give_three = [](auto handler) { std::move(handler)(error_code(), 3); };
  auto plain = asio::async_initiate<const levada::use_task_t&, void(error_code, int) noexcept>(
      give_three, use_task);
  auto once = asio::async_initiate<const levada::use_task_t&, void(error_code, int) &&>(give_three,
                                                                                        use_task);
  const auto both = levada::runtime().block_on(levada::all(std::move(plain), std::move(once)));
  BOOST_TEST((both == std::tuple(3, 3)));
}

BOOST_AUTO_TEST_SUITE_END()
