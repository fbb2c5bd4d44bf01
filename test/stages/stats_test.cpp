#include <boost/json.hpp>

#include <levada/async/detail/fiber_group.hpp>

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

/// A simulation whose clock also moves when a task says that it has computed.
class computing_executor final : public detail::executor {
 public:
  explicit computing_executor(detail::executor& inner) noexcept : inner_(inner) {}

  void compute(int milliseconds) noexcept { computed_ += std::chrono::milliseconds(milliseconds); }

  void post(detail::job& work) noexcept override { inner_.post(work); }
  void offload(detail::job& work) override { inner_.offload(work); }
  time_point now() noexcept override { return inner_.now() + computed_; }
  void start_timer(detail::timer& entry) noexcept override { inner_.start_timer(entry); }
  void stop_timer(detail::timer& entry) noexcept override { inner_.stop_timer(entry); }
  [[nodiscard]] std::size_t concurrency() const noexcept override { return 2; }
  detail::service& find_service(detail::service_slot slot) override {
    return inner_.find_service(slot);
  }

 private:
  detail::executor& inner_;
  duration computed_{};
};

task<void> note_usable_cores(number_reader source, computing_executor& clock,
                             int consumer_milliseconds, double& cores) {
  stream<std::int64_t> opened = source.open();
  while (const std::optional<std::int64_t> element = co_await opened.next()) {
    clock.compute(consumer_milliseconds);
  }
  cores = opened.stats().usable_cores;
  co_await opened.close();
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

LEVADA_SIMULATED_TEST(the_usable_cores_are_all_the_work_over_its_longest_serial_part) {
  const detail::fiber& self = co_await detail::this_fiber();
  computing_executor clock(self.executor());
  const auto work = [&clock](int milliseconds, natural parallel = 1) {
    const auto compute = [&clock, milliseconds](std::int64_t value) {
      clock.compute(milliseconds);
      return value;
    };
    return levada::map(compute, {.parallel = parallel});
  };
  const number_reader source = levada::range(40);
  const auto lane = [&](std::int64_t /*index*/) { return levada::range(2) | work(3); };
  const std::vector<std::tuple<number_reader, int, double>> chains = {
      {source | work(5) | work(5), 5, 1},
      {source | work(5) | levada::prefetch(2), 5, 2},
      {source | work(1) | work(19, automatic), 0, 20},
      {source | work(1) | work(19, 4), 0, 20 / (19 / 4.0)},
      {source | work(16, automatic) | work(1), 3, 5},
      {source | levada::interleave(lane, {.cycle = 5}), 0, 5}};
  for (const auto& [chain, consumer_milliseconds, wanted] : chains) {
    double cores = 0;
    std::vector<task<void>> pass;
    pass.push_back(note_usable_cores(chain, clock, consumer_milliseconds, cores));
    detail::fiber_group group(clock);
    co_await group.run(std::move(pass), {});
    co_await levada::sleep_for(std::chrono::seconds(1));  // The chain's own task ends.
    BOOST_TEST(std::abs(cores - wanted) < 0.01, cores << " must be " << wanted);
  }
}

LEVADA_SIMULATED_TEST(waiting_takes_no_core) {
  const stream_stats stats = co_await stats_of_pass(levada::range(10) | delay_of(5, 4), 1);
  BOOST_TEST(stats.usable_cores == 1);
  BOOST_TEST(says(stats.to_string(), "The chain can keep about 1.0 cores busy."));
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
