// The kernel of to_device.cpp.

#include <cstdint>

namespace {

__device__ std::uint64_t nanoseconds_now() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void wait_and_add(const std::uint8_t* byte, std::uint64_t nanoseconds,
                             std::uint64_t* total) {
  const std::uint64_t start = nanoseconds_now();
  while (nanoseconds_now() - start < nanoseconds) {
  }
  *total += *byte;
}

}  // namespace

cudaError_t queue_kernel(const std::uint8_t* byte, std::uint64_t nanoseconds,
                         std::uint64_t* total) {
  wait_and_add<<<1, 1>>>(byte, nanoseconds, total);
  return cudaGetLastError();
}
