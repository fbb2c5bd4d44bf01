#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include <boost/test/unit_test.hpp>

#include <levada/async/task.hpp>

/// A test whose body is a coroutine. It runs in the simulation with several seeds (`LEVADA_SEED`
/// replays one), and then on a runtime with more threads than most machines give a test.
#define LEVADA_TEST(name) LEVADA_TEST_ON(name, everywhere)

/// The same in the simulation alone, for a test of the virtual clock.
#define LEVADA_SIMULATED_TEST(name) LEVADA_TEST_ON(name, simulated)

/// The same on real threads alone, for a test that blocks or starts threads of its own.
#define LEVADA_THREADED_TEST(name) LEVADA_TEST_ON(name, threaded)

#define LEVADA_TEST_ON(name, runner)                                  \
  static ::levada::task<void> name##_body();                          \
  BOOST_AUTO_TEST_CASE(name) { ::levada::test::runner(name##_body); } \
  static ::levada::task<void> name##_body()

namespace levada::test {

using test_body = task<void> (*)();

void simulated(test_body body);
void threaded(test_body body);
void everywhere(test_body body);

/// A new, empty folder that is removed with all that it holds.
class temporary_folder {
 public:
  temporary_folder();
  temporary_folder(const temporary_folder&) = delete;
  temporary_folder& operator=(const temporary_folder&) = delete;
  ~temporary_folder();

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

  /// The path of `name` in the folder.
  [[nodiscard]] std::string operator/(std::string_view name) const { return path_ / name; }

  /// Makes the file `name`, and the folders on the way to it. Gives its path.
  std::string write(std::string_view name, std::string_view content) const;  // NOLINT(*-nodiscard)

  [[nodiscard]] std::string read(std::string_view name) const;

 private:
  std::filesystem::path path_;
};

std::recursive_mutex& assertion_mutex();

}  // namespace levada::test

// Boost.Test keeps its log and counts in unguarded globals. Every assertion macro reaches them
// through the two names below, after its operands are evaluated; locking there lets any task
// assert.
namespace boost::test_tools::tt_detail {

template <class... Arguments>
bool report_assertion_locked(Arguments&&... arguments) {
  const std::lock_guard lock(::levada::test::assertion_mutex());
  return report_assertion(std::forward<Arguments>(arguments)...);
}

void pass_point_locked(const char* file, std::size_t line);

}  // namespace boost::test_tools::tt_detail

#define report_assertion report_assertion_locked  // NOLINT(readability-identifier-naming)
#undef BOOST_TEST_PASSPOINT
#define BOOST_TEST_PASSPOINT() ::boost::test_tools::tt_detail::pass_point_locked(__FILE__, __LINE__)
