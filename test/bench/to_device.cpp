// Batches to the GPU beside a bare loop of copies from pinned memory and PyTorch's loader, and then
// behind a kernel that takes as long as one such copy.

#include <cstring>
#include <vector>

#include <cuda_runtime_api.h>

#include <levada/levada.hpp>

#include "bench/harness.hpp"
#include "bench/python_peer.hpp"

// In to_device.cu: queues a kernel that lasts so long, and then adds `*byte` to `*total`.
cudaError_t queue_kernel(const std::uint8_t* byte, std::uint64_t nanoseconds, std::uint64_t* total);

namespace {

using levada::bench::sample;

constexpr std::size_t batch_bytes = std::size_t{32} << 20U;
constexpr std::size_t warm_up = 4;
constexpr std::size_t batches = 200;

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw levada::device_error(cudaGetErrorString(status));
  }
}

template <class T>
std::shared_ptr<T> device_array(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return {static_cast<T*>(memory), cudaFree};
}

/// Times `queue_next` for each batch, until the device is idle. It gets where kernels add up.
sample timed(const std::function<void(std::uint64_t* total)>& queue_next) {
  const auto total = device_array<std::uint64_t>(1);
  check(cudaMemset(total.get(), 0, sizeof(std::uint64_t)));
  const auto run = [&](std::size_t count) {
    for (; count != 0; --count) {
      queue_next(total.get());
    }
    check(cudaDeviceSynchronize());
  };
  run(warm_up);
  const double seconds = levada::bench::seconds_of([&] { run(batches); });
  std::uint64_t checksum = 0;
  check(cudaMemcpy(&checksum, total.get(), sizeof(checksum), cudaMemcpyDeviceToHost));
  return {checksum, seconds};
}

}  // namespace

int main(int argc, char** argv) {
  try {
    levada::cuda::require_device();
  } catch (const levada::device_error& why) {
    fmt::print("skipped: {}\n", why.what());
    return 77;
  }
  const std::vector<std::uint8_t> bytes(batch_bytes, 7);
  const levada::record_batch batch{levada::column::of("x", bytes, {batch_bytes / 256})};
  void* pinned = nullptr;
  check(cudaHostAlloc(&pinned, batch_bytes, cudaHostAllocDefault));
  const std::shared_ptr<void> pinned_owner(pinned, cudaFreeHost);
  std::memcpy(pinned, bytes.data(), batch_bytes);
  const auto target = device_array<std::uint8_t>(batch_bytes);
  const std::uint8_t* const last_byte = target.get() + batch_bytes - 1;

  // The stream never ends, so it reads as far ahead at the end of the timing as at its start.
  levada::runtime runtime;
  const auto through_levada = [&](std::uint64_t kernel_time) {
    auto stream = runtime.iterate(levada::from(std::vector{batch}) | levada::repeat() |
                                  levada::cuda::to_device());
    return timed([&](std::uint64_t* total) {
      const levada::tensor_view x = stream.next().value()["x"].tensor();
      check(queue_kernel(static_cast<std::uint8_t*>(x.data) + batch_bytes - 1, kernel_time, total));
    });
  };
  const auto bare_copies = [&] {
    sample result = timed([&](std::uint64_t* /*total*/) {
      check(cudaMemcpyAsync(target.get(), pinned, batch_bytes, cudaMemcpyHostToDevice));
    });
    // No kernel comes between these copies, so only the last one is looked at.
    std::uint8_t arrived = 0;
    check(cudaMemcpy(&arrived, last_byte, 1, cudaMemcpyDeviceToHost));
    result.checksum = arrived * (warm_up + batches);
    return result;
  };
  const auto copy_time = static_cast<std::uint64_t>(bare_copies().seconds.value() * 1e9 / batches);
  const auto bare_kernels = [&] {
    return timed([&](std::uint64_t* total) { check(queue_kernel(last_byte, copy_time, total)); });
  };

  const levada::bench::suite suite(argc, argv);
  levada::bench::python_peer pytorch("to_device.py");
  suite.compare({.name = "32 MiB batches to the device", .items = batches},
                {{"to_device", [&] { return through_levada(0); }},
                 {"pinned cudaMemcpyAsync", bare_copies, 0.85},
                 {"PyTorch, pin_memory",
                  pytorch.asking(fmt::format("{} {} {}", batch_bytes, warm_up, batches))}});
  suite.compare({.name = "the same behind a kernel of equal length", .items = batches},
                {{"to_device and the kernel", [&] { return through_levada(copy_time); }},
                 {"the kernel alone", bare_kernels, 0.85}});
}
