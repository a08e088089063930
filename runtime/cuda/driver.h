// The seam between the CUDA back end and a device. Every call to CUDA, cuBLAS, cuDNN, CUB, NVRTC
// and NCCL is behind it, so that tests can put the host in a GPU's place.
#pragma once

#include <weft/graph/dtype.h>
#include <weft/graph/error.h>
#include <weft/graph/library_calls.h>
#include <weft/graph/memory.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weft::detail {
class Team;
}

namespace weft::detail::cuda {

/// Of CUDA or one of its libraries. It may last, so that no more work runs on the device.
class DeviceFailure : public Error {
 public:
  using Error::Error;
};

/// Every generated kernel runs on one-dimensional blocks of this size.
constexpr int kBlockThreads = 256;

/// A generated kernel. It follows `device_library()`, and takes one struct of 64-bit words.
struct KernelSource {
  std::string name;
  std::string text;
};

/// The text of device_library.cuh.
std::string_view device_library();

/// In cuBLAS's terms: column-major, with strides in elements.
struct BlasMatrix {
  std::byte* data;
  bool transposed;
  int64_t leading;
  int64_t batch_stride;
};

enum class Activation : uint8_t { none, relu, tanh_gelu };

/// `c = op(a) op(b)`, or `c +=` that, in each batch. Half operands are added up in f32.
struct GemmCall {
  DType dtype;
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t batches;
  BlasMatrix a;
  BlasMatrix b;
  BlasMatrix c;
  bool adds;
  std::span<std::byte> workspace;
  DType result_dtype = arithmetic_dtype(dtype);  ///< Or else that of the operands.

  // An epilogue comes before the rounding. With one, all addresses are multiples of 16.
  bool has_bias = false;
  const std::byte* bias = nullptr;  ///< Of the result's dtype, for each row of `c`.
  Activation activation = Activation::none;

  bool has_epilogue() const { return has_bias || activation != Activation::none; }
};

/// A library call in cuDNN's terms. Each tensor starts at a multiple of 16 bytes.
struct DnnCall {
  library::Call call;
  /// Of a convolution: x, w and y, as (batch, channels, two or three lengths). Of attention: q, k,
  /// v, the output and each query's logsumexp, as (batch, heads, length, width); and for its
  /// gradients then those at the output, q, k and v.
  std::vector<View> tensors;

  bool operator==(const DnnCall&) const = default;
};

/// An engine whose results repeat from run to run.
class DnnPlan {
 public:
  virtual ~DnnPlan() = default;

  virtual int64_t workspace_bytes() const = 0;
  /// `tensors` has the address of each.
  virtual void run(std::span<std::byte* const> tensors, std::byte* workspace) = 0;
};

/// What one call asks of the device.
struct Effort {
  int64_t bytes = 0;  ///< To and from its memory.
  int64_t flops = 0;  ///< Of products alone.
  DType dtype = DType::f32;
};

/// A stable sort of i64 values by i64 keys, which lie in `[0, 2^key_bits)`.
struct SortCall {
  const std::byte* keys;
  const std::byte* values;
  std::byte* sorted_keys;
  std::byte* sorted_values;
  int64_t count;
  int key_bits;
};

/// NCCL, on a second stream so that it overlaps the first. Its calls stand between a `fork`, where
/// it waits for all that the first has queued, and a `mark`, for which `await` makes the first
/// wait.
class Network {
 public:
  virtual ~Network() = default;

  /// Throws if an exchange has failed, for which the first stream would wait for ever.
  virtual void check_health() const = 0;

  virtual void fork(size_t ticket) = 0;
  virtual void mark(size_t ticket) = 0;
  virtual void await(size_t ticket) = 0;

  // `count` and `bytes` are those of `own`, one rank's share of `all`.
  /// Of f32, f64 or i64.
  virtual void reduce_scatter(DType dtype, const std::byte* all, std::byte* own, int64_t count) = 0;
  virtual void all_gather(const std::byte* own, std::byte* all, int64_t bytes) = 0;
  virtual void broadcast(std::byte* data, int64_t bytes, int root) = 0;
};

/// One device and one stream on it. Work is queued, and done once `synchronize` returns. Callers
/// take turns, and any failure is an Error.
class Driver {
 public:
  /// Device memory, and the workspace of cuBLAS and CUB, start at a multiple of this.
  static constexpr int64_t kAlignment = 256;

  using Entry = const void*;

  virtual ~Driver() = default;

  /// Runs `work`, which may use the other calls, with the device current on this thread.
  virtual void on_device(const std::function<void()>& work) = 0;

  virtual Memory allocate(int64_t bytes) = 0;
  virtual Memory allocate_pinned(int64_t bytes) = 0;
  virtual void to_device(const std::byte* from, std::byte* to, int64_t bytes) = 0;
  virtual void to_host(const std::byte* from, std::byte* to, int64_t bytes) = 0;
  virtual void synchronize() = 0;

  virtual std::vector<Entry> load(std::span<const KernelSource> kernels) = 0;
  virtual void launch(Entry kernel, int64_t blocks, std::span<const int64_t> arguments) = 0;

  virtual int64_t gemm_workspace_bytes() const = 0;
  /// Whether `gemm` can do this call with its epilogue. It looks at no address.
  virtual bool takes_epilogue(const GemmCall& call) = 0;
  virtual void gemm(const GemmCall& call) = 0;

  /// Null without cuDNN, or if that declines the call.
  virtual std::shared_ptr<DnnPlan> plan(const DnnCall& call) = 0;

  // CUB. With an empty workspace, `sum` and `sort` only return the bytes of it that they need.
  /// Of f32 or f64.
  virtual int64_t sum(DType dtype, const std::byte* in, int64_t count, std::byte* out,
                      std::span<std::byte> workspace) = 0;
  virtual int64_t sort(const SortCall& call, std::span<std::byte> workspace) = 0;
  /// Along each of some contiguous lines of f32, f64 or i64. f32 runs in f64.
  virtual void running_sums(DType dtype, const std::byte* in, int64_t lines, int64_t length,
                            std::byte* out) = 0;

  /// All ranks call it together. Only the first call connects them.
  virtual Network& network(Team& team) = 0;

  /// Records what `work` queues, without running it. Calling the result queues it all. The result
  /// is empty if the capture failed, as other code in the process can make it do.
  virtual std::function<void()> capture(const std::function<void()>& work) = 0;
  /// Told before each call of a step, for a driver that estimates instead of running.
  virtual void expect(const Effort& /*effort*/) {}
  /// The time that what `work` queues takes on the device.
  virtual double seconds_of(const std::function<void()>& work) = 0;
};

}  // namespace weft::detail::cuda
