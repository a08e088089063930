#pragma once

#include <weft/runtime/execution/callers.h>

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
  FunctionStats stats() { return callers_.stats(); }

 private:
  struct Prepared {
    Access using_variables;
    Plan& plan;
    std::span<Tensor> outputs;
  };

  Callers::Lease claim() { return callers_.take(updated_.empty() && team() == nullptr); }
  NonFiniteSearch& search_of(Caller& caller) const;
  Plan& step(Caller& caller, std::span<const Tensor> feeds, std::vector<Tensor>& results,
             std::span<double> seconds);
  /// All that can fail before the first kernel.
  Prepared prepare(Caller& caller, std::span<const Tensor> feeds,
                   const std::vector<Tensor>& results);
  Plan& execute(Caller& caller, const Prepared& prepared, std::span<const Tensor> feeds,
                std::vector<Tensor>& results, std::span<double> seconds);

  const std::shared_ptr<ExecutorState> executor_;
  const CheckFinite check_;
  const int64_t memory_budget_;
  const std::optional<Signature> unguarded_;  // Empty if the check is off.
  const Signature signature_;
  const std::vector<Variable*> variables_;
  const std::vector<Variable*> updated_;
  uint64_t fingerprint_ = 0;
  Callers callers_;
};

}  // namespace weft::detail
