#pragma once

#include <weft/graph/live_step.h>
#include <weft/runtime/execution/survey.h>

namespace weft::detail {

/// Takes the steps of a loop from the host, with a survey of its body for each. That needs no
/// memory for the steps, so it also serves a loop whose steps have no bound.
class LoopSurvey {
 public:
  /// `around` computes `bundle`.
  LoopSurvey(std::shared_ptr<ExecutorState> executor, Node bundle, const Subgraph& around);

  /// The nodes outside the loop whose values it needs.
  const std::vector<Node>& arguments() const { return arguments_; }

  /// A finding for each of the loop's results, from one for each of its inputs. `values` starts
  /// with those of `arguments`, and `place` says where the loop itself is.
  std::vector<Finding> trace(std::span<const Tensor> values, std::vector<Finding> of_inputs,
                             const std::string& place, Inquiry& inquiry);

 private:
  std::shared_ptr<ExecutorState> executor_;
  Node bundle_;
  const Body& body_;
  LiveStep live_;
  std::vector<size_t> inputs_;   // Those of the loop that a step is fed.
  std::vector<Node> arguments_;  // One for each of those, and then the most steps.
  std::unique_ptr<Survey> step_;
};

}  // namespace weft::detail
