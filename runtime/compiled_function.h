#pragma once

#include <weft/runtime/finite_check.h>
#include <weft/runtime/lowering.h>
#include <weft/runtime/variable_store.h>

#include <list>

namespace weft::detail {

/// What an executor shares with its functions.
struct ExecutorState {
  ExecutorState(const ExecutorOptions& settings, std::unique_ptr<Backend> device)
      : options(settings), backend(std::move(device)), variables(*backend, settings.seed) {}

  const ExecutorOptions options;
  const std::unique_ptr<Backend> backend;
  VariableStore variables;
};

/// The inside of a Function: its signature, a bounded cache of plans, and the arena they share.
class CompiledFunction {
 public:
  CompiledFunction(std::shared_ptr<ExecutorState> executor, Signature signature, CheckFinite check);

  void run(std::span<const Tensor> feeds, std::vector<Tensor>& results);
  Profile profile(std::span<const Tensor> feeds, int runs);
  std::string describe_plan(std::span<const Tensor> feeds);
  FunctionStats stats();

 private:
  struct Entry {
    std::vector<Shape> feed_shapes;
    Guards guards;
    Plan plan;
  };

  Access claim();
  /// Needs the claim.
  Plan& step(std::span<const Tensor> feeds, std::vector<Tensor>& results,
             std::span<double> seconds);
  Plan& plan_for(std::span<const Tensor> feeds);

  const std::shared_ptr<ExecutorState> executor_;
  const CheckFinite check_;
  const std::unique_ptr<NonFiniteSearch> search_;  // Null if the check is off.
  const Signature signature_;
  const std::vector<std::byte*> variables_;
  Access::State users_ = 0;
  std::list<Entry> plans_;  // The most recently used first.
  int64_t plans_built_ = 0;
  Arena arena_;
  std::vector<Tensor> outputs_;
};

}  // namespace weft::detail
