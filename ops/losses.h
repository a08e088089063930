#pragma once

#include <weft/graph/node.h>

namespace weft {

/// What a loss returns: the mean or the sum over all samples, or the loss of each.
enum class LossReduction : uint8_t { mean, sum, none };

struct CrossEntropyOptions {
  /// Samples with this label count for nothing, not even in the mean's divisor.
  int64_t ignore_index = -100;
  /// The share of each target that is spread evenly over all classes.
  double label_smoothing = 0;
  LossReduction reduction = LossReduction::mean;
};

/// `logits` has the classes on its last axis, and the integer `labels` have its other axes.
Node cross_entropy(const Operand& logits, const Node& labels,
                   const CrossEntropyOptions& options = {});

// The losses below compare element by element. The target has the dtype and the very shape of the
// prediction: broadcasting (n, 1) against (n) would quietly compare all pairs.

struct LossOptions {
  LossReduction reduction = LossReduction::mean;
};

Node mse_loss(const Operand& prediction, const Node& target, const LossOptions& options = {});
Node l1_loss(const Operand& prediction, const Node& target, const LossOptions& options = {});

struct HuberOptions {
  /// The error at which half its square gives way to a straight line.
  double delta = 1;
  LossReduction reduction = LossReduction::mean;
};

Node huber_loss(const Operand& prediction, const Node& target, const HuberOptions& options = {});

struct BinaryCrossEntropyOptions {
  /// Scales each element's loss, and broadcasts to them. The mean still divides by their number.
  Node weight = {};
  LossReduction reduction = LossReduction::mean;
};

/// A probability or a target outside [0, 1] fails the step. As in PyTorch, logarithms stop at -100
/// and the gradient stays finite at 0 and 1.
Node binary_cross_entropy(const Operand& probabilities, const Node& target,
                          const BinaryCrossEntropyOptions& options = {});

struct BinaryCrossEntropyWithLogitsOptions {
  Node weight = {};
  /// Scales the part of the loss that the target 1 brings, and broadcasts like `weight`.
  Node pos_weight = {};
  LossReduction reduction = LossReduction::mean;
};

/// The same of `sigmoid(logits)`, and accurate for logits of any size.
Node binary_cross_entropy_with_logits(const Operand& logits, const Node& target,
                                      const BinaryCrossEntropyWithLogitsOptions& options = {});

}  // namespace weft
