#include <weft/runtime/ir/kernel.h>

namespace weft::detail {

Cost no_arithmetic(const Kernel& /*kernel*/) { return {}; }

Cost cost_of_reduction(const Kernel& kernel) {
  const int64_t inputs = element_count(kernel.before.dims);
  return {.inputs_per_result = inputs / element_count(kernel.after.dims), .flops = inputs};
}

Cost cost_of_product(const Kernel& kernel) {
  const Extents& left = kernel.operands[0].dims;
  const int depth_axes = std::get<Matmul>(kernel.core).depth_axes;
  const int64_t depth = element_count({left.end() - depth_axes, left.end()});
  return {.inputs_per_result = depth, .flops = 2 * depth * element_count(kernel.after.dims)};
}

}  // namespace weft::detail
