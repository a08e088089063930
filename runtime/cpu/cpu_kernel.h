#pragma once

#include <weft/runtime/backend/thread_pool.h>
#include <weft/runtime/cpu/loop_memory.h>
#include <weft/runtime/ir/kernel_list.h>
#include <weft/runtime/ranks/team.h>

#include <memory>

namespace weft::detail::cpu {

/// In elements, by the first `axes` of `index`.
inline int64_t offset_in(const View& view, const int64_t* index, int axes) {
  int64_t offset = view.offset;
  for (int axis = 0; axis < axes; ++axis) offset += index[axis] * view.strides[axis];
  return offset;
}

/// The memory and the threads of one run.
struct Frame {
  std::byte* const* buffers;
  std::byte* shared;   ///< Workspace that a kernel's threads share.
  std::byte* scratch;  ///< Workspace for each thread, `scratch_stride` bytes apart.
  int64_t scratch_stride;
  ThreadPool* pool;  ///< Null where the work must stay on this thread.
  uint64_t callers_float_mode;
  double* seconds = nullptr;  ///< In a profile, where the times of a list's kernels add up.

  /// As ThreadPool::parallel_for, with `body(begin, end, scratch)`.
  template <class Body>
  void parallel_for(int64_t count, int64_t work, const Body& body) const {
    if (pool == nullptr) return body(int64_t{0}, count, scratch);
    pool->parallel_for(count, work, [&](int64_t begin, int64_t end, int thread) {
      body(begin, end, scratch + thread * scratch_stride);
    });
  }

  /// Of the element of `view` at `index`.
  std::byte* address(const View& view, const int64_t* index, int64_t element_bytes) const {
    return buffers[view.buffer] + offset_in(view, index, view.rank()) * element_bytes;
  }

  /// The same where only the first `axes` of `index` count, and the others are 0.
  std::byte* batch_of(const View& view, const int64_t* index, int axes) const {
    return buffers[view.buffer] + offset_in(view, index, axes) * size_of(view.dtype);
  }

  /// Of the first element of a view without negative strides.
  std::byte* start_of(const View& view) const {
    return view.size() == 0 ? nullptr : buffers[view.buffer] + view.offset * size_of(view.dtype);
  }

  template <class T>
  T* at(const View& view, const int64_t* index) const {
    return reinterpret_cast<T*>(address(view, index, sizeof(T)));
  }
};

/// A kernel with every decision made.
class CpuKernel {
 public:
  virtual ~CpuKernel() = default;
  virtual void run(const Frame& frame) const = 0;
  virtual int64_t scratch_bytes() const { return 0; }
  virtual int64_t shared_bytes() const { return 0; }
  /// The pieces of its work that threads can share out.
  virtual int64_t tasks() const { return 1; }
  /// For a loop, those of each kernel inside it.
  virtual std::vector<int64_t> tasks_inside() const { return {}; }
};

class CodeStore;

struct Target {
  const std::vector<Buffer>& buffers;
  int threads;
  Team* team;
  CodeStore* code;  ///< Null where none is generated.
  /// Per buffer of a body, the memory of the outermost loop in which it never changes, if any.
  std::span<LoopMemory* const> steady = {};

  LoopMemory* steady_in(int buffer) const { return steady.empty() ? nullptr : steady[buffer]; }
};

// One for each core, in the file of its family. `core` is the kernel's own.
std::unique_ptr<CpuKernel> prepare(const Map& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Reduce& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Matmul& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Pack& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Scan& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Gather& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Scatter& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Uniform& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Check& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Host& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Routine& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const LibraryCall& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Collective& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Await& core, Kernel& kernel, const Target& target);
std::unique_ptr<CpuKernel> prepare(const Loop& core, Kernel& kernel, const Target& target);

}  // namespace weft::detail::cpu
