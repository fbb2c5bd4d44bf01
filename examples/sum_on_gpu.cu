// The kernel of sum_on_gpu.cpp.

#include <cstdint>

namespace {

__global__ void add_up(const std::int32_t* numbers, std::int64_t count, unsigned long long* total) {
  const std::int64_t threads = std::int64_t{gridDim.x} * blockDim.x;
  std::int64_t sum = 0;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads) {
    sum += numbers[i];
  }
  atomicAdd(total, static_cast<unsigned long long>(sum));
}

}  // namespace

cudaError_t queue_sum(const void* numbers, std::int64_t count, void* total) {
  add_up<<<64, 256>>>(static_cast<const std::int32_t*>(numbers), count,
                      static_cast<unsigned long long*>(total));
  return cudaGetLastError();
}
