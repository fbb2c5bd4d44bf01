// Takes the place of cuda_link.cpp in a build without CUDA.

#include "cuda/device_link.hpp"

namespace levada::detail {

shared_link link_to_cuda(int /*index*/, CUstream_st* /*consumer*/) {
  throw device_error(
      "a CUDA device is needed, but Levada was built without CUDA; install the toolkit and "
      "configure with -Dcuda=enabled");
}

}  // namespace levada::detail
