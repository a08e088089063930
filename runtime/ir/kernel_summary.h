#pragma once

#include <weft/runtime/ir/kernel_list.h>
#include <weft/runtime/profile.h>

namespace weft::detail {

/// What a plan remembers of a kernel, to describe it later.
class KernelSummary {
 public:
  KernelSummary(const Kernel& kernel, const std::vector<Buffer>& buffers);

  /// All but the time.
  KernelProfile profile() const;

  /// Makes it stand for all the times that `loop` runs the kernel.
  void repeat_in(const Loop& loop);
  /// How many of the summaries that follow belong to its body.
  int64_t kernels_inside() const { return kernels_inside_; }

 private:
  const char* kind_;
  Node source_;
  Extents dims_;
  int64_t inputs_per_result_ = 1;
  int64_t operations_ = 0;
  int64_t flops_ = 0;
  int64_t bytes_ = 0;
  int64_t kernels_inside_;
  std::string steps_;    // Of a loop.
  std::string repeats_;  // Of a kernel in one.
};

/// Of each kernel, with those of a loop's body after that loop.
std::vector<KernelSummary> summaries_of(const KernelList& list);

/// Takes the times of each loop's body out of the loop's own, so that all of them add up.
void separate_times(const std::vector<KernelSummary>& kernels, std::span<double> seconds);

}  // namespace weft::detail
