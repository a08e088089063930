#include <weft/runtime/cpu/cpu_backend.h>
#include <weft/runtime/execution/planner.h>
#include <weft/runtime/lower/step.h>
#include <weft/runtime/passes/optimize.h>

namespace weft::detail {

PlannedStep plan_step(const Signature& signature, std::span<const Tensor> feeds,
                      const ExecutorState& executor) {
  PlannedStep step;
  const auto evaluate_on_host = [&](KernelList list) {
    optimize(list, {.verify = executor.verifies_plans});
    auto host_value = std::make_unique<HostValue>(std::move(list), feeds);
    std::vector<int64_t> value(host_value->value().begin(), host_value->value().end());
    if (host_value->depends_on_feeds()) step.guards.push_back(std::move(host_value));
    return value;
  };
  const ExecutorOptions& options = executor.options;
  const RecorderOptions recording{
      .fold = cpu::fold_constant,
      .place = executor.team != nullptr ? executor.team->place() : Place{},
      .lazy_reshape = options.lazy_reshape};
  step.list = lower_step(signature, feeds, recording, evaluate_on_host);
  optimize(step.list, {.of_backend = executor.backend->own_passes(),
                       .fuse = options.fuse,
                       .reuse_buffers = options.reuse_buffers,
                       .verify = executor.verifies_plans});
  return step;
}

}  // namespace weft::detail
