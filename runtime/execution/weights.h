// `Executor::load_weights` and `Executor::weights`.
#pragma once

#include <weft/runtime/execution/variable_store.h>
#include <weft/runtime/executor.h>

namespace weft::detail {

LoadReport load_weights(VariableStore& store, const std::vector<Node>& nodes, State state,
                        const LoadOptions& options);

State weights_of(VariableStore& store, const std::vector<Node>& nodes,
                 const WeightsOptions& options);

}  // namespace weft::detail
