#include "formats/vectors.hpp"

#include <algorithm>
#include <atomic>

namespace levada::detail {
namespace {

vector_level vectors_of_processor() noexcept {
#ifdef __x86_64__
  __builtin_cpu_init();  // This may run before the constructor that does it.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt")) {
    return __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")
               ? vector_level::avx512
               : vector_level::avx2;
  }
#endif
  return vector_level::baseline;
}

// It orders nothing, since any level may serve any call.
constinit std::atomic<vector_level> vector_limit{vector_level::avx512};

}  // namespace

vector_level vectors_in_use() noexcept {
  static const vector_level best = vectors_of_processor();
  return std::min(best, vector_limit.load(std::memory_order_relaxed));
}

void limit_vectors(vector_level most) noexcept {
  vector_limit.store(most, std::memory_order_relaxed);
}

}  // namespace levada::detail
