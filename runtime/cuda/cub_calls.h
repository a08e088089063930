// What needs CUB, which NVRTC cannot compile quickly. Each is the Driver's call of the same name.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace weft::detail::cuda {

// With a null workspace, these two only set `bytes`.
template <class T>
cudaError_t cub_sum(const T* in, int64_t count, T* out, void* workspace, size_t& bytes,
                    cudaStream_t stream);
cudaError_t cub_sort(const uint64_t* keys, const uint64_t* values, uint64_t* sorted_keys,
                     uint64_t* sorted_values, int64_t count, int key_bits, void* workspace,
                     size_t& bytes, cudaStream_t stream);

template <class T>
cudaError_t cub_running_sums(const T* in, int64_t lines, int64_t length, T* out,
                             cudaStream_t stream);

}  // namespace weft::detail::cuda
