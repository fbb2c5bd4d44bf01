// Sums a ragged column on the GPU, where each batch is copied while the one before is summed.

#include <cstdint>
#include <iostream>
#include <vector>

#include <cuda_runtime_api.h>

#include <levada/levada.hpp>

// In sum_on_gpu.cu: queues a kernel on the default stream that adds int32 numbers to an int64.
cudaError_t queue_sum(const void* numbers, std::int64_t count, void* total);

namespace {

levada::record make_record(std::int64_t index) {
  const std::vector<std::int32_t> tokens(static_cast<std::size_t>(index % 100), 3);
  return levada::record().set("tokens", tokens);
}

levada::task<std::int64_t> sum_tokens(levada::reader<levada::record> records) {
  const levada::record_batch zero{levada::column::of("total", {std::int64_t{0}})};
  const levada::record_batch total = co_await levada::cuda::copy_to_device(zero);

  auto batches = (records | levada::batch(256) | levada::cuda::to_device({.depth = 2})).open();
  while (const auto batch = co_await batches.next()) {
    const levada::tensor_view tokens = (*batch)["tokens"].tensor();
    const cudaError_t status =
        queue_sum(tokens.data, tokens.shape[0], total["total"].tensor().data);
    if (status != cudaSuccess) {
      throw levada::device_error(cudaGetErrorString(status));
    }
  }  // The kernel may still be running: its batch's memory is reused only after it.

  const levada::record_batch result = co_await levada::cuda::copy_to_host(total);
  co_return result["total"].get<std::int64_t>(0);
}

}  // namespace

int main() {
  try {
    levada::cuda::require_device();
  } catch (const levada::device_error& why) {
    std::cerr << "skipped: " << why.what() << '\n';
    return 77;  // Meson reports this status as a skip.
  }
  levada::runtime runtime;
  const std::int64_t sum = runtime.block_on(sum_tokens(levada::indexed(100'000, &make_record)));
  std::cout << "the tokens sum to " << sum << '\n';
  return sum == std::int64_t{1000} * 4950 * 3 ? 0 : 1;
}
