// One task sends the numbers from 0 up, and another sums them. LEVADA_GO_PEER names the program
// that is built from channel.go.

#include <cinttypes>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/channel.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#ifdef LEVADA_HAS_TBB
#include <oneapi/tbb/concurrent_queue.h>
#endif

#include <levada/async/all.hpp>
#include <levada/channel/channel.hpp>
#include <levada/runtime/runtime.hpp>

#include "bench/harness.hpp"

namespace {

namespace asio = boost::asio;
using levada::bench::contender;
using levada::bench::sample;
using levada::bench::seconds_of;

struct setting {
  int threads;
  std::size_t capacity;
  std::uint64_t items;
};

levada::task<void> produce(levada::sender<std::uint64_t> tx, std::uint64_t items) {
  for (std::uint64_t i = 0; i < items; ++i) {
    const bool delivered = co_await tx.send(i);
    if (!delivered) {
      break;
    }
  }
}

levada::task<void> consume(levada::receiver<std::uint64_t> rx, std::uint64_t& result) {
  std::uint64_t sum = 0;
  while (const auto item = co_await rx.receive()) {
    sum += *item;
  }
  result = sum;
}

sample through_levada(setting run) {
  levada::runtime runtime({.threads = run.threads});
  auto [tx, rx] = levada::make_channel<std::uint64_t>(run.capacity);
  std::uint64_t sum = 0;
  auto both = levada::all(produce(std::move(tx), run.items), consume(std::move(rx), sum));
  const double seconds = seconds_of([&] { runtime.block_on(std::move(both)); });
  return {sum, seconds};
}

// Asio is fastest when its executor's type is not erased.
using asio_executor = asio::io_context::executor_type;
using asio_task = asio::awaitable<void, asio_executor>;
using asio_message = void(boost::system::error_code, std::uint64_t);
constexpr asio::use_awaitable_t<asio_executor> use_awaitable;

template <class Channel>
asio_task asio_produce(Channel& channel, std::uint64_t items, bool try_first) {
  for (std::uint64_t i = 0; i < items; ++i) {
    if (!try_first || !channel.try_send(boost::system::error_code(), i)) {
      co_await channel.async_send(boost::system::error_code(), i, use_awaitable);
    }
  }
}

template <class Channel>
asio_task asio_consume(Channel& channel, std::uint64_t items, bool try_first, std::uint64_t& sum) {
  const auto add = [&sum](boost::system::error_code /*code*/, std::uint64_t item) { sum += item; };
  for (std::uint64_t i = 0; i < items; ++i) {
    if (!try_first || !channel.try_receive(add)) {
      sum += co_await channel.async_receive(use_awaitable);
    }
  }
}

template <class Channel>
sample through_asio_channel(setting run, int concurrency_hint, bool try_first) {
  asio::io_context context(concurrency_hint);
  Channel channel(context.get_executor(), run.capacity);
  std::uint64_t sum = 0;
  asio::co_spawn(context, asio_produce(channel, run.items, try_first), asio::detached);
  asio::co_spawn(context, asio_consume(channel, run.items, try_first, sum), asio::detached);
  const double seconds = seconds_of([&] {
    std::vector<std::jthread> threads;
    for (int i = 0; i < run.threads; ++i) {
      threads.emplace_back([&context] { context.run(); });
    }
  });
  return {sum, seconds};
}

/// On one thread, neither its channel nor its scheduler takes a lock.
template <bool TryFirst>
sample through_asio(setting run) {
  using plain = asio::experimental::channel<asio_executor, asio_message>;
  using concurrent = asio::experimental::concurrent_channel<asio_executor, asio_message>;
  return run.threads == 1
             ? through_asio_channel<plain>(run, BOOST_ASIO_CONCURRENCY_HINT_UNSAFE, TryFirst)
             : through_asio_channel<concurrent>(run, run.threads, TryFirst);
}

class locked_queue {
 public:
  void set_capacity(std::ptrdiff_t capacity) { ring_.resize(static_cast<std::size_t>(capacity)); }

  void push(std::uint64_t item) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [this] { return pushed_ - popped_ < ring_.size(); });
    ring_[pushed_++ % ring_.size()] = item;
    lock.unlock();
    has_item_.notify_one();
  }

  void pop(std::uint64_t& item) {
    std::unique_lock lock(mutex_);
    has_item_.wait(lock, [this] { return pushed_ != popped_; });
    item = ring_[popped_++ % ring_.size()];
    lock.unlock();
    has_room_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_item_;
  std::vector<std::uint64_t> ring_;
  std::size_t pushed_ = 0;
  std::size_t popped_ = 0;
};

template <class Queue>
sample through_blocking(setting run) {
  Queue queue;
  queue.set_capacity(static_cast<std::ptrdiff_t>(run.capacity));
  std::uint64_t sum = 0;
  const double seconds = seconds_of([&] {
    const std::jthread producer([&] {
      for (std::uint64_t i = 0; i < run.items; ++i) {
        queue.push(i);
      }
    });
    for (std::uint64_t i = 0, item = 0; i < run.items; ++i) {
      queue.pop(item);
      sum += item;
    }
  });
  return {sum, seconds};
}

using carrier = sample (*)(setting);

#ifdef LEVADA_HAS_TBB
constexpr carrier through_tbb = through_blocking<tbb::concurrent_bounded_queue<std::uint64_t>>;
#else
constexpr carrier through_tbb = nullptr;
#endif

bool has_go() { return std::getenv("LEVADA_GO_PEER") != nullptr; }

sample through_go(setting run) {
  const std::string command =
      fmt::format("\"$LEVADA_GO_PEER\" {} {} {}", run.threads, run.capacity, run.items);
  std::uint64_t sum = 0;
  double seconds = 0;
  std::FILE* const output = ::popen(command.c_str(), "r");
  const bool read = output != nullptr && std::fscanf(output, "%" SCNu64 "%lf", &sum, &seconds) == 2;
  if (output == nullptr || ::pclose(output) != 0 || !read) {
    throw std::runtime_error("the Go peer failed: " + command);
  }
  return {sum, seconds};
}

/// A slow peer carries only one `share`-th of the items, and its time is scaled up.
std::function<sample()> timed(carrier carry, setting run, std::uint64_t share = 1) {
  if (carry == nullptr) {
    return {};
  }
  return [=]() -> sample {
    const std::uint64_t items = run.items / share;
    const sample result = carry({run.threads, run.capacity, items});
    if (result.checksum != items * (items - 1) / 2) {
      throw std::runtime_error("a contender lost or repeated an item");
    }
    return {items * share, result.seconds.value() * static_cast<double>(share)};
  };
}

void compare(const levada::bench::suite& suite, setting run, double must_reach, double goal) {
  std::vector<contender> contenders = {
      {"Levada", timed(through_levada, run)},
      {"Go", timed(has_go() ? through_go : nullptr, run), must_reach, goal},
      {"Asio, use_awaitable", timed(through_asio<false>, run, 20), run.threads == 1 ? 5.0 : 0.0},
      {"Asio, try_ calls first", timed(through_asio<true>, run, 4)},
  };
  if (run.threads > 1) {
    contenders.push_back({"oneTBB", timed(through_tbb, run, 10)});
    contenders.push_back({"mutex and condition variable", timed(through_blocking<locked_queue>, run,
                                                                run.capacity == 1 ? 500 : 20)});
  }
  const std::string name = fmt::format("channel, {} thread{}, capacity {}", run.threads,
                                       run.threads == 1 ? "" : "s", run.capacity);
  suite.compare({.name = name, .items = run.items}, contenders);
}

}  // namespace

int main(int argc, char** argv) {
  const levada::bench::suite suite(argc, argv);
  compare(suite, {.threads = 1, .capacity = 64, .items = 2'000'000}, 1.5, 5);
  compare(suite, {.threads = 1, .capacity = 1, .items = 1'000'000}, 1.5, 5);
  compare(suite, {.threads = 2, .capacity = 64, .items = 2'000'000}, 1, 5);
  compare(suite, {.threads = 2, .capacity = 1, .items = 1'000'000}, 0.8, 5);
}
