#pragma once

#include <weft/runtime/execution/executor_state.h>
#include <weft/runtime/execution/host_value.h>

namespace weft::detail {

struct PlannedStep {
  KernelList list;
  /// What must hold again, in this order, for the list to serve other feeds of the same shapes.
  std::vector<std::unique_ptr<HostValue>> guards;
  /// Their values follow the function's variables, in this order.
  std::vector<DerivedUse> derived;
};

/// Lowers a function for these feeds, and optimises it for the executor's back end. Throws if
/// `memory_budget` is not 0 and no plan fits in it.
PlannedStep plan_step(const Signature& signature, std::span<const Tensor> feeds,
                      const ExecutorState& executor, int64_t memory_budget);

}  // namespace weft::detail
