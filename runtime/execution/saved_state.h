// `Executor::state` and `Executor::restore`.
#pragma once

#include <weft/runtime/execution/variable_store.h>
#include <weft/runtime/executor.h>

namespace weft::detail {

State state_of(VariableStore& store);
void restore_state(VariableStore& store, const State& state, const RestoreOptions& options);

}  // namespace weft::detail
