#pragma once

#include <weft/runtime/execution/non_finite_search.h>
#include <weft/runtime/execution/plan_cache.h>
#include <weft/runtime/execution/result_tensors.h>

namespace weft::detail {

/// The inside of a Function: it takes each call from its feeds to its results.
class CompiledFunction {
 public:
  /// Ranks compare the graph of `same_as`, if there is one, in place of their own.
  CompiledFunction(std::shared_ptr<ExecutorState> executor, Signature signature, CheckFinite check,
                   int64_t memory_budget = 0, const Signature* same_as = nullptr);

  /// Null unless the function runs on several ranks at once.
  Team* team() const { return executor_->team_for(signature_); }

  void run(std::span<const Tensor> feeds, std::vector<Tensor>& results);
  Profile profile(std::span<const Tensor> feeds, int runs);
  std::string describe_plan(std::span<const Tensor> feeds);
  FunctionStats stats();

 private:
  struct Prepared {
    Access using_variables;
    Plan& plan;
    std::span<Tensor> outputs;
  };

  Access claim();
  /// Needs the claim.
  Plan& step(std::span<const Tensor> feeds, std::vector<Tensor>& results,
             std::span<double> seconds);
  /// All that can fail before the first kernel.
  Prepared prepare(std::span<const Tensor> feeds, const std::vector<Tensor>& results);
  Plan& execute(const Prepared& prepared, std::span<const Tensor> feeds,
                std::vector<Tensor>& results, std::span<double> seconds);

  const std::shared_ptr<ExecutorState> executor_;
  const CheckFinite check_;
  const int64_t memory_budget_;
  const std::unique_ptr<NonFiniteSearch> search_;  // Null if the check is off.
  const Signature signature_;
  const std::vector<Variable*> variables_;
  const std::vector<Variable*> updated_;
  std::vector<std::byte*> addresses_;  // Of the variables.
  uint64_t fingerprint_ = 0;
  Access::State users_ = 0;
  PlanCache plans_;
  ResultTensors results_;
};

}  // namespace weft::detail
