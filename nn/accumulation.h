#pragma once

#include <weft/nn/optimizer.h>
#include <weft/ops/arguments.h>

namespace weft {

struct AccumulatorOptions {
  int64_t batches = 1;  ///< How many make one step.
  std::string name = "accumulator";
};

/// Spreads one step over several calls of a function. Each adds its gradients to a sum, and the
/// last takes the step with their mean. In the others the weights, the optimizer's state and its
/// schedule stand still.
///
/// An accumulator serves one list of variables. Its state is ordinary variables, `<name>.count`,
/// `<name>.weight` and `<name>.sum.<variable>`, which repeated calls and copies share.
class GradientAccumulator {
 public:
  /// The updates of a real step, from the mean gradients.
  using Step = std::function<Updates(const std::vector<Node>& gradients)>;

  explicit GradientAccumulator(const AccumulatorOptions& options,
                               SourceLocation location = SourceLocation::here());

  /// `weight` is a batch's share of the mean. Where `loss` is a mean over batches that differ in
  /// size, their size makes the step equal to one on the joined batch.
  Updates minimize(const Optimizer& optimizer, const Operand& loss,
                   const NodeOrNumber& weight = 1) const;

  /// The general form, for a step that does more, such as clipping.
  Updates apply(const std::vector<Node>& variables, const std::vector<Node>& gradients,
                const Step& step, const NodeOrNumber& weight = 1,
                SourceLocation location = SourceLocation::here()) const;

 private:
  void make_sums(const std::vector<Node>& variables) const;

  AccumulatorOptions options_;
  Node count_;
  Node weight_;
  std::shared_ptr<std::map<Node, Node>> sums_ = std::make_shared<std::map<Node, Node>>();
};

}  // namespace weft
