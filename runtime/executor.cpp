#include <weft/graph/format.h>
#include <weft/runtime/backend/processor_count.h>
#include <weft/runtime/execution/compiled_function.h>
#include <weft/runtime/execution/saved_state.h>
#include <weft/runtime/execution/weights.h>
#include <weft/runtime/executor.h>

#include <algorithm>

namespace weft {

using detail::fail;

Executor::Executor(const ExecutorOptions& options) {
  constexpr int kMaxThreads = 1024;
  if (options.threads < 0 || options.threads > kMaxThreads) {
    fail("Executor: threads is {}, but must be from 1 to {}, or 0 for all processors",
         options.threads, kMaxThreads);
  }
  if (options.memory_budget < 0) {
    fail("Executor: memory_budget is {}, but must be a number of bytes, or 0 for no limit",
         options.memory_budget);
  }
  if (options.derived_budget < 0) {
    fail("Executor: derived_budget is {}, but must be a number of bytes", options.derived_budget);
  }
  detail::Team* const team = options.communicator.team_.get();
  int threads = options.threads;
  if (threads == 0 && team != nullptr) {
    threads = std::max(1, detail::available_processors() / team->place().sharers);
  }
  state_ = std::make_shared<detail::ExecutorState>(options, options.device.factory_(threads), team);
}

Function Executor::compile(const std::vector<Node>& inputs, const std::vector<Node>& outputs,
                           const Updates& updates, SourceLocation location) {
  shared();
  detail::Signature signature = detail::call(
      "compile", location, [&] { return detail::Signature(inputs, outputs, updates); });
  const ExecutorOptions& options = state_->options;
  return Function(std::make_shared<detail::CompiledFunction>(
      state_, std::move(signature), options.check_finite, options.memory_budget));
}

Tensor Executor::evaluate(const Operand& node, const Feeds& feeds) {
  std::vector<Node> inputs;
  std::vector<Tensor> values;
  for (const auto& [input, value] : feeds) {
    inputs.push_back(input);
    values.push_back(value);
  }
  return compile(inputs, {node}, {}, node.location)(values)[0];
}

Tensor Executor::get(const Node& variable) const { return shared().variables.get(variable); }

void Executor::set(const Node& variable, const Tensor& value) {
  shared().variables.set(variable, value);
}

State Executor::state() const { return detail::state_of(shared().variables); }

void Executor::restore(const State& state, const RestoreOptions& options) {
  detail::restore_state(shared().variables, state, options);
}

LoadReport Executor::load_weights(const std::vector<Node>& nodes, State state,
                                  const LoadOptions& options, SourceLocation location) {
  return detail::call("load_weights", location, [&] {
    return detail::load_weights(shared().variables, nodes, std::move(state), options);
  });
}

State Executor::weights(const std::vector<Node>& nodes, const WeightsOptions& options,
                        SourceLocation location) const {
  return detail::call("weights", location,
                      [&] { return detail::weights_of(shared().variables, nodes, options); });
}

detail::ExecutorState& Executor::shared() const {
  if (!state_) fail("the Executor has been moved from");
  return *state_;
}

Tensor evaluate(const Operand& node, const Feeds& feeds) {
  return Executor().evaluate(node, feeds);
}

}  // namespace weft
