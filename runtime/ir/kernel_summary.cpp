#include <weft/graph/format.h>
#include <weft/runtime/ir/kernel_summary.h>

#include <algorithm>

namespace weft::detail {

KernelSummary::KernelSummary(const Kernel& kernel, const std::vector<Buffer>& buffers)
    : kind_(std::visit([](const auto& core) { return core.kName; }, kernel.core)),
      source_(kernel.source),
      dims_(kernel.output ? kernel.output->dims : kernel.after.dims) {
  for (const Stage* stage : {&kernel.before, &kernel.after}) {
    const auto count =
        std::ranges::count(stage->code, Instruction::Kind::apply, &Instruction::kind);
    operations_ += count;
    flops_ += count * element_count(stage->dims);
  }
  if (const auto* product = std::get_if<Matmul>(&kernel.core)) {
    const Extents& left = kernel.operands[0].dims;
    inputs_per_result_ = element_count({left.end() - product->depth_axes, left.end()});
    flops_ += 2 * inputs_per_result_ * element_count(dims_);
  } else if (kernel.is<Reduce>()) {
    inputs_per_result_ = element_count(kernel.before.dims) / element_count(dims_);
    flops_ += element_count(kernel.before.dims);
  }
  for_each_view(kernel, [&](const View& view) {
    if (buffers[view.buffer].kind == Buffer::Kind::iota) return;
    int64_t count = 1;
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.strides[axis] != 0) count *= view.dims[axis];
    }
    bytes_ += std::min(count, buffers[view.buffer].count) * size_of(view.dtype);
  });
}

KernelProfile KernelSummary::profile() const {
  std::string work = fmt::format("{} {}", kind_, Shape(dims_));
  if (inputs_per_result_ > 1) work += fmt::format(" over {}", inputs_per_result_);
  if (operations_ > 0) work += fmt::format(", {} op{}", operations_, operations_ > 1 ? "s" : "");
  if (!source_.has_value()) return {work, "", {}, 0, flops_, bytes_};
  return {work, source_.op().name(), source_.origin(), 0, flops_, bytes_};
}

}  // namespace weft::detail
