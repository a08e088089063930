// Errors of the CUDA runtime, for the files behind the seam.
#pragma once

#include <weft/graph/format.h>
#include <weft/runtime/cuda/driver.h>

#include <cuda_runtime_api.h>

namespace weft::detail::cuda {

inline void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  // The runtime keeps the error for whoever asks next, which would be CUB.
  static_cast<void>(cudaGetLastError());
  throw DeviceFailure(fmt::format("{} failed: {} ({})", call, cudaGetErrorString(status),
                                  cudaGetErrorName(status)));
}

}  // namespace weft::detail::cuda

#define WEFT_CHECKED(function, ...) check(function(__VA_ARGS__), #function)
