#include <weft/graph/bundle.h>
#include <weft/graph/format.h>
#include <weft/graph/leaves.h>
#include <weft/runtime/cpu/cpu_backend.h>
#include <weft/runtime/execution/budget_search.h>
#include <weft/runtime/execution/planner.h>
#include <weft/runtime/lower/step.h>
#include <weft/runtime/passes/optimize.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace weft::detail {
namespace {

struct LoopThrift {
  int64_t most_batched_bytes = RecorderOptions::kUsualBatchedBytes;
  bool checkpoints = false;
};

// What a memory budget tries in turn. Each is slower than the one before, and takes less memory.
constexpr LoopThrift kLoopThrifts[] = {{}, {16 << 20, false}, {1 << 20, true}, {0, true}};

PassOptions passes_of(const ExecutorState& executor) {
  return {.of_backend = executor.backend->own_passes(executor.options.winograd),
          .fuse = executor.options.fuse,
          .reuse_buffers = executor.options.reuse_buffers,
          .verify = executor.verifies_plans};
}

// Sizes are evaluated on the host, which cannot run what a device has taken whole.
struct SizesNeedALibraryCall {};

PlannedStep lowered_step(const Signature& signature, std::span<const Tensor> feeds,
                         const ExecutorState& executor, const LoopThrift& thrift,
                         bool makes_offers = true) {
  PlannedStep step;
  const auto evaluate_on_host = [&](KernelList list) {
    if (std::ranges::any_of(list.kernels, &Kernel::is<LibraryCall>)) throw SizesNeedALibraryCall{};
    optimize(list, {.verify = executor.verifies_plans});
    auto host_value = std::make_unique<HostValue>(std::move(list), feeds);
    std::vector<int64_t> value(host_value->value().begin(), host_value->value().end());
    if (host_value->depends_on_feeds()) step.guards.push_back(std::move(host_value));
    return value;
  };
  const RecorderOptions recording{
      .fold = cpu::fold_constant,
      .place = executor.team != nullptr ? executor.team->place() : Place{},
      .lazy_reshape = executor.options.lazy_reshape,
      .most_batched_bytes = thrift.most_batched_bytes,
      .checkpoints_loops = thrift.checkpoints,
      .clears_stacks = signature.clears_stacks,
      .takes = [&](const Offer& offer) { return makes_offers && executor.backend->takes(offer); }};
  try {
    step.list = lower_step(signature, feeds, recording, evaluate_on_host);
  } catch (const SizesNeedALibraryCall&) {
    return lowered_step(signature, feeds, executor, thrift, false);
  }
  return step;
}

KeepDerived keeper_for(PlannedStep& step, const Signature& signature,
                       const ExecutorState& executor) {
  return [&, next = std::ssize(signature.variables)](
             const Derivation& derivation) mutable -> std::optional<int64_t> {
    std::vector<std::string> sources;
    for (const int64_t source : derivation.sources)
      sources.push_back(name_of(signature.variables[source]));
    const std::shared_ptr<DerivedValues> values =
        executor.derived.find_or_add(derivation, sources, passes_of(executor));
    if (values == nullptr) return std::nullopt;
    step.derived.push_back({values, derivation});
    return std::exchange(next, next + values->count());
  };
}

}  // namespace

PlannedStep plan_step(const Signature& signature, std::span<const Tensor> feeds,
                      const ExecutorState& executor, int64_t memory_budget) {
  const PassOptions passes = passes_of(executor);
  if (memory_budget == 0) {
    PlannedStep step = lowered_step(signature, feeds, executor, {});
    PassOptions keeping = passes;
    keeping.keep = keeper_for(step, signature, executor);
    optimize(step.list, keeping);
    return step;
  }

  const auto workspace_of = [&](const KernelList& list) {
    return executor.backend->load(list, executor.team_for(signature))->workspace_bytes();
  };
  const bool has_loops = std::ranges::any_of(
      signature.graph.order.nodes, [](const Node& node) { return body_of(node) != nullptr; });
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const LoopThrift& thrift : kLoopThrifts) {
    PlannedStep step = lowered_step(signature, feeds, executor, thrift);
    optimize_work(step.list, passes);
    BudgetFit fit = fit_in_budget(step.list, memory_budget, passes, workspace_of);
    if (fit.list) return {std::move(*fit.list), std::move(step.guards), {}};
    least = std::min(least, fit.bytes);
    if (!has_loops) break;
  }
  fail("the step does not fit in a memory_budget of {} bytes; the least that it fits in is {}",
       memory_budget, least);
}

}  // namespace weft::detail
