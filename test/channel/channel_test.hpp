#pragma once

#include <numeric>
#include <source_location>
#include <utility>
#include <vector>

#include <levada/async/all.hpp>
#include <levada/channel/channel.hpp>

#include "async/async_test.hpp"

namespace levada::test {

using numbers = std::vector<int>;

/// From `first` up to, but without, `end`.
inline numbers numbers_between(int first, int end) {
  numbers values(static_cast<std::size_t>(end - first));
  std::iota(values.begin(), values.end(), first);
  return values;
}

inline void check_numbers(const numbers& got, const numbers& expected,
                          std::source_location where = std::source_location::current()) {
  BOOST_TEST_INFO(where.file_name() << ':' << where.line());
  BOOST_TEST(got == expected, boost::test_tools::per_element());
}

/// Sends until it is refused, through any kind of end, and gives how many went.
template <class Sender>
task<int> send_each(Sender tx, numbers values) {
  int sent = 0;
  for (const int value : values) {
    const bool delivered = co_await tx.send(value);
    if (!delivered) {
      break;
    }
    ++sent;
  }
  co_return sent;
}

template <class Sender>
task<int> send_between(Sender tx, int first, int end) {
  return test::send_each(std::move(tx), numbers_between(first, end));
}

template <class Receiver>
task<numbers> drain(Receiver rx) {
  numbers values;
  while (const auto value = co_await rx.receive()) {
    values.push_back(*value);
  }
  co_return values;
}

/// Can only be moved, has no default, and shows that it was moved from.
struct parcel {
  static constexpr int gone = -1;

  explicit parcel(int number) noexcept : id(number) {}
  parcel(parcel&& other) noexcept : id(std::exchange(other.id, gone)) {}
  parcel& operator=(parcel&&) = delete;
  ~parcel() = default;

  int id;
};

}  // namespace levada::test

using levada::channel_status;
using levada::make_channel;
using levada::test::check_numbers;
using levada::test::drain;
using levada::test::numbers;
using levada::test::numbers_between;
using levada::test::parcel;
using levada::test::send_between;
