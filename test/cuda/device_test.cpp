// The tests that need a real device, and those of its absence.

#include <levada/levada.hpp>

#include "cuda/samples.hpp"
#include "data/support.hpp"
#include "support/levada_test.hpp"

namespace levada::test {
BOOST_AUTO_TEST_SUITE(real_device)

namespace {

task<void> expect_round_trip(record_batch batch) {
  const record_batch there = co_await cuda::copy_to_device(batch);
  BOOST_TEST(there.device().to_string() == "cuda:0");
  const record_batch back = co_await cuda::copy_to_host(there);
  BOOST_TEST(back == batch);
}

task<void> expect_stream_of(std::int64_t count) {
  stream<record_batch> batches = (levada::indexed(count, &sample_batch) | cuda::to_device()).open();
  std::int64_t number = 0;
  while (const std::optional<record_batch> batch = co_await batches.next()) {
    CHECK_FAILS(usage_error, "is on cuda:0", (*batch)["lists"].values<std::int64_t>());
    const record_batch back = co_await cuda::copy_to_host(*batch);
    BOOST_TEST(back == sample_batch(number));
    ++number;
  }
  BOOST_TEST(number == count);
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_batch_a_slice_and_a_concatenation_come_back_the_same,
                     *boost::unit_test::precondition(has_device)) {
  runtime threads({.threads = 4});
  threads.block_on(expect_round_trip(sample_batch(1)));
  threads.block_on(expect_round_trip(sample_batch(1).slice(1, 4)));
  threads.block_on(expect_round_trip(record_batch::concat({sample_batch(2), sample_batch(3)})));
  threads.block_on(expect_round_trip(sample_batch(4)));
  threads.block_on(expect_round_trip(large_batch()));

  const record_batch dense{column::of("n", {1, 2, 3, 4})};
  const record_batch there = threads.block_on(cuda::copy_to_device(dense));
  BOOST_TEST(threads.block_on(cuda::copy_to_host(there.slice(1, 2))) == dense.slice(1, 2));
}

BOOST_AUTO_TEST_CASE(a_stream_of_batches_comes_back_the_same,
                     *boost::unit_test::precondition(has_device)) {
  runtime({.threads = 4}).block_on(expect_stream_of(200));
}

BOOST_AUTO_TEST_CASE(a_device_that_is_not_there_is_an_error_that_skip_errors_does_not_swallow) {
  runtime threads({.threads = 1});
  const reader<record_batch> source = levada::indexed(3, &sample_batch);
  CHECK_FAILS(device_error, "CUDA", cuda::require_device(999));
  CHECK_FAILS(device_error, "CUDA",
              threads.block_on(cuda::copy_to_device(sample_batch(0), {.device = 999})));
  CHECK_FAILS(device_error, "CUDA",
              threads.block_on(levada::collect(source | cuda::to_device({.device = 999}) |
                                               levada::skip_errors())));
  BOOST_TEST(threads.block_on(cuda::copy_to_host(sample_batch(0))) == sample_batch(0));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace levada::test
