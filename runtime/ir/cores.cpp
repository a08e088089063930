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

Cost cost_of_library_call(const Kernel& kernel) {
  const library::Call& call = std::get<LibraryCall>(kernel.core).call;
  const std::vector<View>& operands = kernel.operands;
  if (const auto* convolution = std::get_if<library::Convolution>(&call)) {
    const auto [x, w, y] = convolution->in_order(operands[0], operands[1], kernel.outputs[0]);
    const int64_t products = y.size() * (w.size() / w.dims[0]);
    return {.inputs_per_result = products / kernel.outputs[0].size(), .flops = 2 * products};
  }
  // As if no key were hidden.
  const int64_t scores = operands[3].size();
  const int64_t of_keys = operands[1].dims.back();
  const int64_t of_values = operands[2].dims.back();
  const bool is_forward = std::holds_alternative<library::Attention>(call);
  const int64_t widths = is_forward ? of_keys + of_values : 3 * of_keys + 2 * of_values;
  return {.inputs_per_result = operands[2].dims.end()[-2], .flops = 2 * scores * widths};
}

}  // namespace weft::detail
