#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include <boost/test/unit_test.hpp>

namespace data_test {

using ints = std::vector<int>;
using longs = std::vector<std::int64_t>;

template <class T>
std::vector<T> copied(std::span<const T> view) {
  return {view.begin(), view.end()};
}

template <class T>
std::string shown(const T& subject) {
  std::ostringstream text;
  text << subject;
  return text.str();
}

/// Holds if `act` throws an `Error` whose message contains `words`.
template <class Error, class Act>
boost::test_tools::predicate_result fails_with(std::string_view words, Act act) {
  boost::test_tools::predicate_result result(false);
  try {
    act();
    result.message() << "nothing was thrown";
  } catch (const Error& thrown) {
    result = std::string_view(thrown.what()).find(words) != std::string_view::npos;
    result.message() << "the message is: " << thrown.what();
  }
  return result;
}

}  // namespace data_test

#define CHECK_FAILS(Error, words, ...) \
  BOOST_TEST(data_test::fails_with<levada::Error>(words, [&] { static_cast<void>(__VA_ARGS__); }))
