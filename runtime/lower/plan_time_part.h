#pragma once

#include <weft/runtime/ir/kernel_list.h>

namespace weft::detail {

/// Takes parts out of a list that is being recorded, each in a time that follows its own size.
class PlanTimeParts {
 public:
  /// The part of `list` that computes `sizes`, as a list with that one result. Throws if it depends
  /// on a variable or on other ranks.
  KernelList part_for(const KernelList& list, const View& sizes);

 private:
  std::vector<std::vector<size_t>> writers_;  // Of each buffer.
  size_t kernels_seen_ = 0;
};

}  // namespace weft::detail
