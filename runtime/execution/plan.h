#pragma once

#include <weft/runtime/execution/arena.h>
#include <weft/runtime/function.h>
#include <weft/runtime/ir/kernel_summary.h>

namespace weft::detail {

/// An optimised kernel list, loaded on a back end.
class Plan {
 public:
  /// `team` is null unless several ranks run their plans together.
  Plan(KernelList list, Backend& backend, Team* team);

  /// `results` must have the `result_types`. `seconds` is empty, or gets each kernel's time.
  void run(Arena& arena, std::span<const Tensor> feeds, std::span<std::byte* const> variables,
           std::span<Tensor> results, std::span<double> seconds = {});

  const std::vector<TensorType>& result_types() const { return result_types_; }
  const FunctionStats& stats() const { return stats_; }
  const std::vector<KernelSummary>& kernels() const { return kernels_; }
  std::vector<int64_t> tasks() const { return executable_->tasks(); }
  /// A fingerprint of its collectives, which must be the same on all ranks.
  uint64_t exchanges() const { return exchanges_; }
  /// Whether any kernel touches a buffer of this kind.
  bool uses(Buffer::Kind kind) const;

 private:
  struct Binding {
    int index;
    Buffer buffer;
  };

  std::vector<Binding> bindings_;
  std::vector<std::byte*> addresses_;
  std::vector<TensorType> result_types_;
  std::vector<KernelSummary> kernels_;
  uint64_t exchanges_;
  int64_t workspace_offset_;
  int64_t arena_serial_ = 0;  // In its last run.
  FunctionStats stats_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace weft::detail
