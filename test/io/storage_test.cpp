// What every storage must do, in the simulation and on both back ends.

#include <set>

#include <sys/stat.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/async/all.hpp>
#include <levada/channel/timeout.hpp>
#include <levada/io/detail/read_together.hpp>
#include <levada/io/detail/source_stream.hpp>
#include <levada/runtime/simulation.hpp>

#include "io/io_test.hpp"
#include "io/storage_suite.hpp"

namespace levada::test::storages {
namespace {

using detail::source_range;
using detail::source_stream;
using detail::source_stream_options;
using namespace std::chrono_literals;
using namespace suite;

task<void> on_each(task<void> (*check)(const storage_subject&)) {
  for (const storage_subject& subject : every_storage()) {
    co_await check(subject);
  }
}

task<void> read_from_pipe(std::string path, std::string& bytes) {
  const source_options plainly;
  const std::shared_ptr<byte_source> source = co_await detail::local_storage()->open(path, plainly);
  BOOST_TEST((!source->has_ranges() && !source->identity().size));
  const source_stream_options options{.block_size = 1000};
  co_await read_all_of(source, options, bytes);
}

task<void> write_to_pipe(std::string path, std::string bytes) {
  const sink_options plainly;
  const std::unique_ptr<byte_sink> sink = co_await detail::local_storage()->create(path, plainly);
  BOOST_TEST(sink->in_place());
  co_await sink->write(bytes_of(bytes));
  co_await sink->commit();
}

task<void> copy_within(const storage_subject& subject, std::string& read) {
  const std::shared_ptr<byte_source> source = co_await open_in(subject, "in");
  if (subject.has_ranges) {
    co_await detail::read_range(*source, 10, 9000, subject.store->limits());
  }
  const source_stream_options options{.block_size = 1000, .limits = subject.store->limits()};
  co_await read_all_of(source, options, read);
  co_await write_whole(subject, "out", read, false);
}

task<void> try_to_cancel_next(source_stream& stream, std::string& bytes) {
  const buffer block = co_await stream.next();
  bytes += text_of(block);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(every_kind_of_storage)

LEVADA_IO_TEST(patterns_find_the_same_files) {
  return on_each(&suite::patterns_find_the_same_files);
}

LEVADA_IO_TEST(an_identity_changes_only_with_the_file) {
  return on_each(&suite::an_identity_changes_only_with_the_file);
}

LEVADA_IO_TEST(a_stream_gives_the_bytes_in_order_from_any_offset) {
  return on_each(&suite::a_stream_gives_the_bytes_in_order_from_any_offset);
}

LEVADA_IO_TEST(ranges_may_overlap_and_pass_the_end) {
  return on_each(&suite::ranges_may_overlap_and_pass_the_end);
}

LEVADA_IO_TEST(a_change_under_a_read_is_an_error) {
  return on_each(&suite::a_change_under_a_read_is_an_error);
}

LEVADA_IO_TEST(a_sink_gives_its_file_whole_or_not_at_all) {
  return on_each(&suite::a_sink_gives_its_file_whole_or_not_at_all);
}

LEVADA_IO_TEST(a_pipe_is_a_sink_and_a_source_without_ranges) {
  const temporary_folder folder;
  const std::string path = folder / "pipe";
  BOOST_TEST_REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
  const std::optional<file_entry> found = co_await detail::local_storage()->find(path);
  BOOST_TEST(found.value().pipe);
  const std::string content = noise(100'000);
  std::string bytes;
  co_await levada::all(read_from_pipe(path, bytes), write_to_pipe(path, content));
  BOOST_TEST((bytes == content));
}

BOOST_AUTO_TEST_CASE(a_cancellation_at_any_step_leaves_the_output_whole_or_absent) {
  const std::string content = noise(10'000);
  for (std::size_t number = 0; number < every_storage().size(); ++number) {
    bool was_cancelled = true;
    for (std::uint64_t step = 0; was_cancelled; ++step) {
      const storage_subject subject = every_storage()[number];
      subject.put("in", content);
      std::string read;
      was_cancelled = false;
      try {
        simulation({.cancel_at_step = step}).block_on(copy_within(subject, read));
      } catch (const cancelled&) {
        was_cancelled = true;
      }
      const std::string written = simulation().block_on(content_in(subject, "out"));
      BOOST_TEST((written == (was_cancelled ? "absent" : content)), subject.name << ", " << step);
    }
  }
}

LEVADA_SIMULATED_TEST(a_cancelled_read_has_taken_nothing) {
  const std::string content = noise(5000);
  const std::string name = "a";
  for (const storage_subject& subject : every_storage()) {
    subject.put(name, content);
    const auto source = co_await open_in(subject, name);
    source_stream stream(source, {.block_size = 500, .limits = subject.store->limits()});
    std::string bytes;
    for (int tries = 0; tries < 8; ++tries) {
      co_await levada::with_timeout(try_to_cancel_next(stream, bytes), tries * 10us);
    }
    const std::string rest = co_await rest_of(stream);
    BOOST_TEST((bytes + rest == content), subject.name);
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(requests_to_a_distant_storage)

LEVADA_SIMULATED_TEST(a_stream_keeps_many_in_flight_within_its_budget) {
  distant_storage store({.limits = {.requests = 8, .request_bytes = 4000}});
  store.put("a", noise(400'000));
  const std::string name = "a";
  const source_options plainly;
  const auto source = co_await store.open(name, plainly);
  for (const std::uint64_t budget : {std::uint64_t{3000}, std::uint64_t{1'000'000}}) {
    source_stream stream(source,
                         {.block_size = 1000, .ahead_bytes = budget, .limits = store.limits()});
    co_await stream.next();
    BOOST_TEST(store.take_reads().size() == 1U);  // All that a header costs.
    co_await rest_of(stream);
    BOOST_TEST(stream.held_bytes() == std::min<std::uint64_t>(budget, 32'000));
    BOOST_TEST(store.take_peak() == (budget == 3000 ? 3U : 8U));
    std::uint64_t total = 1000;
    for (const distant_storage::noted_read& read : store.take_reads()) {
      BOOST_TEST(read.size <= (budget == 3000 ? 1000U : 4000U));
      total += read.size;
    }
    BOOST_TEST(total == 400'000U);
  }
}

LEVADA_SIMULATED_TEST(dropping_a_stream_cancels_them) {
  distant_storage store;
  store.put("a", noise(100'000));
  const std::string name = "a";
  const source_options plainly;
  const auto source = co_await store.open(name, plainly);
  std::optional<source_stream> stream(std::in_place, source,
                                      source_stream_options{.block_size = 1000});
  co_await stream->next();
  std::string bytes;
  co_await levada::with_timeout(try_to_cancel_next(*stream, bytes), 1ms);
  BOOST_TEST(store.in_flight() > 1U);
  stream.reset();
  co_await levada::sleep_for(1ms);
  BOOST_TEST(store.in_flight() == 0U);
}

LEVADA_SIMULATED_TEST(near_ranges_share_one_and_a_long_range_takes_several) {
  distant_storage store({.limits = {.requests = 3, .request_bytes = 1000, .gap_bytes = 50}});
  store.put("a", noise(10'000));
  const std::string name = "a";
  const source_options plainly;
  const auto source = co_await store.open(name, plainly);
  std::vector<source_range> ranges{{source.get(), 250, 100},
                                   {source.get(), 0, 100},
                                   {source.get(), 100, 100},
                                   {source.get(), 401, 10},
                                   {source.get(), 5000, 2500}};
  co_await detail::read_together(ranges, store.limits());
  std::set<std::string> reads;
  for (const distant_storage::noted_read& read : store.take_reads()) {
    reads.insert(fmt::format("{}+{}", read.offset, read.size));
  }
  BOOST_TEST(fmt::to_string(fmt::join(reads, " ")) == "0+350 401+10 5000+1000 6000+1000 7000+500");
  BOOST_TEST(store.take_peak() == 3U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::storages
