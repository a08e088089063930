#pragma once

#include <weft/nn/optimizer.h>
#include <weft/ops/arguments.h>
#include <weft/ops/collectives.h>

namespace weft {

/// Makes the ranks' batches one joined batch. Each loss must be a mean over its rank's samples. In
/// a single process nothing changes.
class DataParallel {
 public:
  /// `samples` is the number of this rank's, such as `dim(x, 0)`. It may be 0.
  explicit DataParallel(const NodeOrNumber& samples, const AllReduceOptions& options = {});

  /// The mean over the joined batch, from each rank's mean over its own.
  Node mean(const Operand& value) const;

  /// The gradients of `mean(loss)`. List the variables in the order of their use: the last are
  /// sent while the backward pass still works on the first.
  std::vector<Node> gradients(const Operand& loss, const std::vector<Node>& variables) const;

  /// One step down those, for the trainable variables of `loss`.
  Updates minimize(const Optimizer& optimizer, const Operand& loss) const;

 private:
  Node share_;
  AllReduceOptions options_;
};

}  // namespace weft
