#include <weft/graph/format.h>
#include <weft/runtime/ir/kernel_summary.h>

#include <algorithm>

namespace weft::detail {
namespace {

std::string count_text(const Loop& loop) {
  if (loop.ending == Ending::after_all_steps) return fmt::to_string(loop.steps);
  return loop.steps == Dim::kUnbounded ? "n" : fmt::format("up to {}", loop.steps);
}

int64_t times(int64_t count, int64_t steps) {
  int64_t product = 0;
  return __builtin_mul_overflow(count, steps, &product) ? 0 : product;
}

}  // namespace

KernelSummary::KernelSummary(const Kernel& kernel, const std::vector<Buffer>& buffers)
    : kind_(kernel.traits().name),
      source_(kernel.source),
      dims_(kernel.outputs.empty() ? kernel.after.dims : kernel.outputs[0].dims),
      kernels_inside_(kernels_in(kernel) - 1) {
  if (const auto* loop = std::get_if<Loop>(&kernel.core)) {
    steps_ = fmt::format("of {} step{}{}", count_text(*loop), loop->steps == 1 ? "" : "s",
                         loop->reverse ? ", in reverse" : "");
    return;
  }
  if (const auto* taken = std::get_if<LibraryCall>(&kernel.core)) {
    kind_ = name_of(taken->call);
    if (std::holds_alternative<library::AttentionGradients>(taken->call))
      dims_ = kernel.operands[0].dims;
  }
  if (const auto* product = std::get_if<Matmul>(&kernel.core)) {
    if (product->packing == Packing::winograd_2) kind_ = "Winograd 2 x 2 product";
    if (product->packing == Packing::winograd_4) kind_ = "Winograd 4 x 4 product";
  }
  for (const Stage* stage : {&kernel.before, &kernel.after}) {
    const auto count =
        std::ranges::count(stage->code, Instruction::Kind::apply, &Instruction::kind);
    operations_ += count;
    flops_ += count * element_count(stage->dims);
  }
  const Cost of_core = kernel.traits().cost(kernel);
  inputs_per_result_ = of_core.inputs_per_result;
  flops_ += of_core.flops;
  for_each_view(kernel, [&](const View& view) { bytes_ += bytes_behind(view, buffers); });
}

KernelProfile KernelSummary::profile() const {
  std::string work =
      fmt::format("{}{} {}", repeats_, kind_, steps_.empty() ? to_string(Shape(dims_)) : steps_);
  if (inputs_per_result_ > 1) work += fmt::format(" over {}", inputs_per_result_);
  if (operations_ > 0) work += fmt::format(", {} op{}", operations_, operations_ > 1 ? "s" : "");
  if (!source_.has_value()) return {work, "", {}, 0, flops_, bytes_};
  return {work, source_.op().name(), source_.origin(), 0, flops_, bytes_};
}

// The work of a loop that may stop early is not known.
void KernelSummary::repeat_in(const Loop& loop) {
  repeats_ = fmt::format("{} x {}", count_text(loop), repeats_);
  const int64_t steps = loop.ending == Ending::after_all_steps ? loop.steps : 0;
  flops_ = times(flops_, steps);
  bytes_ = times(bytes_, steps);
}

std::vector<KernelSummary> summaries_of(const KernelList& list) {
  std::vector<KernelSummary> summaries;
  summaries.reserve(list.kernels.size());
  for (const Kernel& kernel : list.kernels) {
    summaries.emplace_back(kernel, list.buffers);
    const auto* loop = std::get_if<Loop>(&kernel.core);
    if (loop == nullptr) continue;
    for (KernelSummary& inner : summaries_of(*loop->body)) {
      inner.repeat_in(*loop);
      summaries.push_back(std::move(inner));
    }
  }
  return summaries;
}

void separate_times(const std::vector<KernelSummary>& kernels, std::span<double> seconds) {
  for (auto index = std::ssize(seconds) - 1; index >= 0; --index) {
    for (const double inner : seconds.subspan(index + 1, kernels[index].kernels_inside()))
      seconds[index] = std::max(0.0, seconds[index] - inner);
  }
}

}  // namespace weft::detail
