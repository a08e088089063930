#pragma once

#include <weft/graph/fingerprint.h>
#include <weft/runtime/backend/backend.h>
#include <weft/runtime/executor.h>
#include <weft/runtime/ir/kernel_summary.h>

namespace weft::detail {

/// Scratch memory that grows to the largest plan run on it.
class Arena {
 public:
  explicit Arena(Backend& backend) : backend_(backend) {}
  std::byte* reserve(int64_t bytes);

 private:
  Backend& backend_;
  Memory memory_;
  int64_t bytes_ = 0;
};

/// A step for one set of feed shapes: optimised, placed in memory and loaded on a back end.
class Plan {
 public:
  /// Sees the list as the back end will get it, and the arena's size without the workspace.
  using BeforeLoading = std::function<void(const KernelList&, int64_t buffer_bytes)>;

  Plan(KernelList list, Backend& backend, const ExecutorOptions& options,
       const BeforeLoading& before_loading = {});

  /// `results` must have the `result_types`. `seconds` is empty, or gets each kernel's time.
  void run(Arena& arena, std::span<const Tensor> feeds, std::span<std::byte* const> variables,
           std::span<Tensor> results, std::span<double> seconds = {});

  const std::vector<TensorType>& result_types() const { return result_types_; }
  const FunctionStats& stats() const { return stats_; }
  const std::vector<KernelSummary>& kernels() const { return kernels_; }
  /// A fingerprint of its collectives, which must be the same on all ranks.
  uint64_t exchanges() const { return exchanges_.value(); }
  /// Whether any kernel touches a buffer of this kind.
  bool uses(Buffer::Kind kind) const;

 private:
  struct Binding {
    int index;
    Buffer buffer;
  };

  std::vector<Binding> bindings_;
  std::vector<std::byte*> addresses_;
  std::unique_ptr<Executable> executable_;
  int64_t workspace_offset_ = 0;
  std::vector<TensorType> result_types_;
  std::vector<KernelSummary> kernels_;
  Fingerprint exchanges_;
  FunctionStats stats_;
};

}  // namespace weft::detail
