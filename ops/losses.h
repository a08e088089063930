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

}  // namespace weft
