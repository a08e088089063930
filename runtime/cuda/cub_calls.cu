#include <weft/runtime/cuda/cub_calls.h>

#include <algorithm>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <type_traits>

namespace weft::detail::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kItems = 4;
constexpr int64_t kMostBlocks = 1 << 16;

// A block walks each line in order. cub::DeviceScan would be faster on one long line, but its float
// results differ from run to run. `in` may be `out`.
template <class T>
__global__ void __launch_bounds__(kThreads)
    running_sums(const T* in, int64_t lines, int64_t length, T* out) {
  using Running = std::conditional_t<std::is_floating_point_v<T>, double, T>;
  using BlockScan = cub::BlockScan<Running, kThreads>;
  __shared__ typename BlockScan::TempStorage storage;
  for (int64_t line = blockIdx.x; line < lines; line += gridDim.x) {
    Running before = 0;
    for (int64_t tile = 0; tile < length; tile += kThreads * kItems) {
      const int64_t first = tile + threadIdx.x * kItems;
      Running items[kItems];
      for (int i = 0; i < kItems; ++i)
        items[i] = first + i < length ? in[line * length + first + i] : 0;
      Running total;
      BlockScan(storage).InclusiveSum(items, items, total);
      for (int i = 0; i < kItems; ++i) {
        if (first + i < length) out[line * length + first + i] = static_cast<T>(before + items[i]);
      }
      before += total;
      __syncthreads();
    }
  }
}

}  // namespace

template <class T>
cudaError_t cub_sum(const T* in, int64_t count, T* out, void* workspace, size_t& bytes,
                    cudaStream_t stream) {
  return cub::DeviceReduce::Sum(workspace, bytes, in, out, count, stream);
}

cudaError_t cub_sort(const uint64_t* keys, const uint64_t* values, uint64_t* sorted_keys,
                     uint64_t* sorted_values, int64_t count, int key_bits, void* workspace,
                     size_t& bytes, cudaStream_t stream) {
  return cub::DeviceRadixSort::SortPairs(workspace, bytes, keys, sorted_keys, values, sorted_values,
                                         count, 0, key_bits, stream);
}

template <class T>
cudaError_t cub_running_sums(const T* in, int64_t lines, int64_t length, T* out,
                             cudaStream_t stream) {
  void* arguments[] = {&in, &lines, &length, &out};
  return cudaLaunchKernel(running_sums<T>, static_cast<unsigned>(std::min(lines, kMostBlocks)),
                          kThreads, arguments, 0, stream);
}

template cudaError_t cub_sum(const float*, int64_t, float*, void*, size_t&, cudaStream_t);
template cudaError_t cub_sum(const double*, int64_t, double*, void*, size_t&, cudaStream_t);
template cudaError_t cub_running_sums(const float*, int64_t, int64_t, float*, cudaStream_t);
template cudaError_t cub_running_sums(const double*, int64_t, int64_t, double*, cudaStream_t);
template cudaError_t cub_running_sums(const uint64_t*, int64_t, int64_t, uint64_t*, cudaStream_t);

}  // namespace weft::detail::cuda
