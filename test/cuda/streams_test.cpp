// What Levada promises about CUDA's streams, on a real device.

#if __has_include(<cuda_runtime_api.h>)  // The lint may read this file without the toolkit.

#include <chrono>
#include <thread>
#include <vector>

#include <cuda_runtime_api.h>

#include <levada/levada.hpp>

#include "cuda/samples.hpp"
#include "support/levada_test.hpp"

namespace levada::test {
namespace {

constexpr std::int64_t numbered_batches = 60;

struct real_consumer {
  real_consumer() {
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    require(cudaHostAlloc(&seen, numbered_batches * sizeof(std::int64_t), cudaHostAllocDefault));
  }

  void teardown() {
    threads.reset();
    cuda::require_device();
    require(cudaFreeHost(seen));
    require(cudaStreamDestroy(stream));
  }

  static void require(cudaError_t status) {
    BOOST_TEST_REQUIRE(status == cudaSuccess, cudaGetErrorName(status));
  }

  blocking_stream<record_batch> open() {
    const auto numbered = [](std::int64_t number) {
      return record_batch{column::of("n", {number})};
    };
    return threads->iterate(levada::indexed(numbered_batches, numbered) |
                            cuda::to_device({.stream = stream}));
  }

  /// Queues work that is slow to get to the batch, and then notes its number.
  void queue_look(const record_batch& batch, std::int64_t number) const {
    const auto dawdle = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(2)); };
    require(cudaLaunchHostFunc(stream, dawdle, nullptr));
    require(cudaMemcpyAsync(static_cast<std::int64_t*>(seen) + number, batch["n"].tensor().data,
                            sizeof(number), cudaMemcpyDeviceToHost, stream));
  }

  void expect_all_seen() const {
    require(cudaStreamSynchronize(stream));
    for (std::int64_t number = 0; number < numbered_batches; ++number) {
      BOOST_TEST(static_cast<const std::int64_t*>(seen)[number] == number);
    }
  }

  /// Reads every batch while `captured` is captured, and gives how many nodes the graph has got.
  std::size_t nodes_from_a_pass(cudaStream_t captured) {
    require(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
    std::int64_t count = 0;
    for (const record_batch& batch : open()) {
      count += std::ssize(batch);
    }
    BOOST_TEST(count == numbered_batches);
    cudaGraph_t graph = nullptr;
    require(cudaStreamEndCapture(captured, &graph));
    std::size_t nodes = 0;
    require(cudaGraphGetNodes(graph, nullptr, &nodes));
    require(cudaGraphDestroy(graph));
    return nodes;
  }

  cudaStream_t stream = nullptr;
  void* seen = nullptr;
  std::optional<runtime> threads{std::in_place, runtime_options{.threads = 4}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(real_streams, real_consumer, *boost::unit_test::precondition(has_device))

BOOST_AUTO_TEST_CASE(a_dropped_batch_keeps_its_values_for_the_work_that_is_queued) {
  for (std::int64_t number = 0; const record_batch& batch : open()) {
    queue_look(batch, number++);
  }
  expect_all_seen();
}

BOOST_AUTO_TEST_CASE(a_host_function_may_drop_a_batch) {
  const auto drop = [](void* batch) { delete static_cast<record_batch*>(batch); };
  for (std::int64_t number = 0; const record_batch& batch : open()) {
    queue_look(batch, number++);
    require(cudaLaunchHostFunc(stream, drop, new record_batch(batch)));
  }
  expect_all_seen();
}

BOOST_AUTO_TEST_CASE(transfers_add_nothing_to_a_graph_that_is_being_captured) {
  BOOST_TEST(nodes_from_a_pass(stream) == 0U);
  cudaStream_t other = nullptr;
  require(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  BOOST_TEST(nodes_from_a_pass(other) == 0U);
  require(cudaStreamDestroy(other));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace levada::test

#endif
