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

// As if no key were hidden.
Cost cost_of_library_call(const Kernel& kernel) {
  const View& q = kernel.operands[0];
  const View& v = kernel.operands[2];
  const int64_t scores = kernel.operands[3].size();
  const bool is_forward =
      std::holds_alternative<library::Attention>(std::get<LibraryCall>(kernel.core).call);
  const int64_t widths =
      is_forward ? q.dims.back() + v.dims.back() : 3 * q.dims.back() + 2 * v.dims.back();
  return {.inputs_per_result = v.dims.end()[-2], .flops = 2 * scores * widths};
}

}  // namespace weft::detail
