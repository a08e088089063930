#pragma once

#include <weft/runtime/execution/finite_check.h>
#include <weft/runtime/execution/variable_store.h>
#include <weft/runtime/lower/lowering.h>
#include <weft/runtime/ranks/team.h>

#include <list>

namespace weft::detail {

/// What an executor shares with its functions.
struct ExecutorState {
  ExecutorState(const ExecutorOptions& settings, std::unique_ptr<Backend> device, Team* ranks)
      : options(settings),
        backend(std::move(device)),
        team(ranks),
        variables(*backend, settings.seed) {}

  const ExecutorOptions options;
  const std::unique_ptr<Backend> backend;
  Team* const team;  ///< The communicator's; null for one process.
  VariableStore variables;
};

/// The inside of a Function: its signature, a bounded cache of plans, and the arena they share.
class CompiledFunction {
 public:
  /// Ranks compare the graph of `same_as`, if there is one, in place of their own.
  CompiledFunction(std::shared_ptr<ExecutorState> executor, Signature signature, CheckFinite check,
                   const Signature* same_as = nullptr);

  /// Null unless the function runs on several ranks at once.
  Team* team() const { return signature_.is_collective ? executor_->team : nullptr; }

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
  /// All that can fail before the first kernel.
  Plan& prepare(std::span<const Tensor> feeds, const std::vector<Tensor>& results);
  Plan& plan_for(std::span<const Tensor> feeds);

  const std::shared_ptr<ExecutorState> executor_;
  const CheckFinite check_;
  const std::unique_ptr<NonFiniteSearch> search_;  // Null if the check is off.
  const Signature signature_;
  const std::vector<std::byte*> variables_;
  uint64_t fingerprint_ = 0;
  int64_t edits_shared_ = -1;  // The store's count when the variables were last made equal.
  Access::State users_ = 0;
  std::list<Entry> plans_;  // The most recently used first.
  int64_t plans_built_ = 0;
  Arena arena_;
  std::vector<Tensor> outputs_;
};

}  // namespace weft::detail
