// Errors and handles of the CUDA runtime, for the files behind the seam.
#pragma once

#include <weft/graph/format.h>

#include <cuda_runtime_api.h>

#include <memory>

namespace weft::detail::cuda {

inline void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  // The runtime keeps the error for whoever asks next, which would be CUB.
  static_cast<void>(cudaGetLastError());
  fail("{} failed: {} ({})", call, cudaGetErrorString(status), cudaGetErrorName(status));
}

/// A destructor has nobody to tell of a failure; a lasting one shows in the next checked call.
template <class T, class Destroy>
std::shared_ptr<T> owned(T* handle, Destroy* destroy) {
  return {handle, [destroy](T* dying) { static_cast<void>(destroy(dying)); }};
}

}  // namespace weft::detail::cuda

#define WEFT_CHECKED(function, ...) check(function(__VA_ARGS__), #function)
