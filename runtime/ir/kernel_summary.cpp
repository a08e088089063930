#include <weft/graph/format.h>
#include <weft/runtime/ir/kernel_summary.h>

#include <algorithm>

namespace weft::detail {

KernelSummary::KernelSummary(const Kernel& kernel, const std::vector<Buffer>& buffers)
    : kind_(kernel.traits().name),
      source_(kernel.source),
      dims_(kernel.outputs.empty() ? kernel.after.dims : kernel.outputs[0].dims) {
  for (const Stage* stage : {&kernel.before, &kernel.after}) {
    const auto count =
        std::ranges::count(stage->code, Instruction::Kind::apply, &Instruction::kind);
    operations_ += count;
    flops_ += count * element_count(stage->dims);
  }
  const Cost of_core = kernel.traits().cost(kernel);
  inputs_per_result_ = of_core.inputs_per_result;
  flops_ += of_core.flops;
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
