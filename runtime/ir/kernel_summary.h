#pragma once

#include <weft/runtime/ir/kernel.h>
#include <weft/runtime/profile.h>

namespace weft::detail {

/// What a plan remembers of a kernel, to describe it later.
class KernelSummary {
 public:
  KernelSummary(const Kernel& kernel, const std::vector<Buffer>& buffers);

  /// All but the time.
  KernelProfile profile() const;

 private:
  const char* kind_;
  Node source_;
  Extents dims_;
  int64_t inputs_per_result_ = 1;
  int64_t operations_ = 0;
  int64_t flops_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace weft::detail
