#include <weft/graph/format.h>
#include <weft/runtime/cpu/cpu_backend.h>
#include <weft/runtime/execution/budget_search.h>
#include <weft/runtime/execution/planner.h>
#include <weft/runtime/lower/step.h>
#include <weft/runtime/passes/optimize.h>

namespace weft::detail {

PlannedStep plan_step(const Signature& signature, std::span<const Tensor> feeds,
                      const ExecutorState& executor, int64_t memory_budget) {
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
  const PassOptions passes{.of_backend = executor.backend->own_passes(),
                           .fuse = options.fuse,
                           .reuse_buffers = options.reuse_buffers,
                           .verify = executor.verifies_plans};
  if (memory_budget == 0) {
    optimize(step.list, passes);
    return step;
  }

  optimize_work(step.list, passes);
  const auto workspace_of = [&](const KernelList& list) {
    return executor.backend->load(list, executor.team_for(signature))->workspace_bytes();
  };
  BudgetFit fit = fit_in_budget(step.list, memory_budget, passes, workspace_of);
  if (!fit.list) {
    fail("the step does not fit in a memory_budget of {} bytes; the least that it fits in is {}",
         memory_budget, fit.bytes);
  }
  step.list = std::move(*fit.list);
  return step;
}

}  // namespace weft::detail
