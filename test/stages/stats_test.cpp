#include <boost/json.hpp>

#include "stages/stages_test.hpp"

namespace levada::test {
namespace {

task<std::int64_t> after_a_delay(std::int64_t value, int milliseconds) {
  co_await levada::sleep_for(std::chrono::milliseconds(milliseconds));
  co_return value;
}

auto delay_of(int milliseconds, natural parallel = 1) {
  return levada::map([=](std::int64_t value) { return after_a_delay(value, milliseconds); },
                     {.parallel = parallel});
}

task<stream_stats> stats_of_pass(number_reader source, int consumer_milliseconds,
                                 const trace* timeline = nullptr) {
  stream<std::int64_t> opened = source.open({.trace = timeline});
  while (const std::optional<std::int64_t> element = co_await opened.next()) {
    co_await after_a_delay(0, consumer_milliseconds);
  }
  co_return opened.stats();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(statistics)

LEVADA_SIMULATED_TEST(they_name_the_slow_stage_wherever_it_stands) {
  for (const std::size_t slow : {1U, 3U, 5U, 6U, 8U}) {
    const auto time = [slow](std::size_t row) { return row == slow ? 20 : 1; };
    const number_reader source = levada::range(100) | delay_of(time(1)) | levada::prefetch(4) |
                                 delay_of(time(3), 4) | levada::shuffle(5) | delay_of(time(5)) |
                                 delay_of(time(6)) | levada::prefetch(2);
    const stream_stats stats = co_await stats_of_pass(source, time(8));
    BOOST_TEST(stats.bottleneck == slow, stats.to_string());
  }
}

BOOST_AUTO_TEST_CASE(a_map_keeps_its_name_and_arguments_until_it_is_joined_to_a_reader) {
  std::string text = "first";
  const number_function unchanged = [](std::int64_t value) { return value; };
  const auto plain = levada::map(unchanged, {.name = text, .arguments = text});
  const auto retrying = levada::map(unchanged, {.name = text, .arguments = text, .attempts = 2});
  text.replace(0, 5, "later");
  for (const number_reader& source : {levada::range(3) | plain, levada::range(3) | retrying}) {
    BOOST_TEST(source.open().stats().stages.at(1).name == "first");
    BOOST_TEST(says(checkpoint_after(source, 1).to_string(), "first(first)"));
  }
}

LEVADA_SIMULATED_TEST(they_count_elements_errors_and_time) {
  const auto ignore = [](const std::exception& /*failure*/) {};
  const number_reader source = failing_at(levada::range(10), 4) | levada::skip_errors(ignore) |
                               delay_of(1) | levada::prefetch(2);
  const stream_stats stats = co_await stats_of_pass(source, 10);
  numbers counts;
  for (const stage_stats& row : stats.stages) {
    counts.push_back(static_cast<std::int64_t>((10 * row.elements) + row.errors));
  }
  BOOST_TEST(same(counts, {100, 91, 91, 90, 90, 90}));
  BOOST_TEST(stats.stages[3].busy / std::chrono::milliseconds(1) == 9);
  BOOST_TEST(stats.stages[4].starved / std::chrono::milliseconds(1) == 9);
  BOOST_TEST(stats.stages[4].blocked / std::chrono::milliseconds(1) > 50);
  BOOST_TEST(stats.stages[4].queue_fill.value() > 0.5);
  BOOST_TEST(says(stats.to_string(), "The bottleneck is consumer (row 6): the chain keeps up"));
}

LEVADA_SIMULATED_TEST(the_time_of_many_cheap_calls_is_estimated_from_some) {
  const auto now_and_then = [](std::int64_t value) -> task<std::int64_t> {
    co_await levada::sleep_for(std::chrono::nanoseconds(value % 4 == 0 ? 400 : 0));
    co_return value;
  };
  stream<std::int64_t> opened = (levada::range(4000) | levada::map(now_and_then)).open();
  co_await read_some(opened, automatic);
  const auto estimate = opened.stats().stages[1].busy / std::chrono::microseconds(1);
  BOOST_TEST(std::abs(estimate - 400) < 60);
}

LEVADA_SIMULATED_TEST(the_trace_shows_each_stage) {
  const trace timeline;
  co_await stats_of_pass(levada::range(3) | delay_of(5), 0, &timeline);
  const boost::json::value document = boost::json::parse(timeline.to_json());
  double microseconds = 0;
  for (const boost::json::value& event : document.at("traceEvents").as_array()) {
    if (event.at("ph") == "X" && event.at("name") == "map") {
      microseconds += event.at("dur").to_number<double>();
    }
  }
  BOOST_TEST(microseconds == 15'000);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
