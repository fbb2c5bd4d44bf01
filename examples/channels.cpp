// Channels alone: three workers count primes, and one task adds up their answers.

#include <chrono>
#include <iostream>
#include <utility>
#include <vector>

#include <levada/levada.hpp>

using namespace std::chrono_literals;

namespace {

constexpr int block = 10'000;
constexpr int end = 200'000;

int count_primes(int first, int last) {
  int count = 0;
  for (int number = first; number < last; ++number) {
    int divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) {
      ++divisor;
    }
    count += number >= 2 && divisor * divisor > number ? 1 : 0;
  }
  return count;
}

// Returning drops the last sender, which closes the channel.
levada::task<void> deal(levada::sender<int> jobs) {
  for (int first = 0; first < end; first += block) {
    const bool delivered = co_await jobs.send(first);
    if (!delivered) {
      break;
    }
  }
}

levada::task<void> work(levada::receiver<int> jobs, levada::sender<int> counts) {
  while (const auto first = co_await jobs.receive()) {
    const bool delivered = co_await counts.send(count_primes(*first, *first + block));
    if (!delivered) {
      break;
    }
  }
}

// A receive that loses to the timer has taken nothing, so the sum is exact.
levada::task<int> add_up(levada::receiver<int> counts) {
  int sum = 0;
  for (;;) {
    const auto [count, quiet] = co_await levada::select(counts.receive(), levada::sleep_for(1s));
    if (quiet) {
      std::cout << sum << " so far\n";
    } else if (count->has_value()) {
      sum += count->value();
    } else {
      co_return sum;
    }
  }
}

// The workers take copies of these ends, and the originals go when this returns.
levada::task<void> team(int size, levada::receiver<int> jobs, levada::sender<int> counts) {
  std::vector<levada::task<void>> workers;
  for (int i = 0; i < size; ++i) {
    workers.push_back(work(jobs, counts));
  }
  co_await levada::all(std::move(workers));
}

}  // namespace

int main() {
  auto [job_tx, job_rx] = levada::make_channel<int>(4);
  auto [count_tx, count_rx] = levada::make_channel<int>(4);

  levada::runtime runtime;
  const auto [dealt, worked, primes] = runtime.block_on(
      levada::all(deal(std::move(job_tx)), team(3, std::move(job_rx), std::move(count_tx)),
                  add_up(std::move(count_rx))));

  std::cout << "There are " << primes << " primes below " << end << ".\n";
  return primes == 17'984 ? 0 : 1;
}
