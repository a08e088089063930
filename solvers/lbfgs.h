#pragma once

#include <weft/runtime/executor.h>

namespace weft {

struct LbfgsOptions {
  int64_t max_iterations = 200;
  int64_t history = 10;  ///< The number of earlier steps from which the curvature is estimated.
  /// It has converged once no element of the gradient exceeds this,
  double gradient_tolerance = 1e-7;
  /// or once an iteration lowers the loss by no more than this share of it.
  double loss_tolerance = 1e-12;
};

struct LbfgsResult {
  double loss = 0;
  int64_t iterations = 0;
  bool converged = false;
  int64_t evaluations = 0;  ///< Of the loss and its gradient.
};

/// Minimises the scalar `loss` over `variables`, from the values that they have in `executor`, and
/// leaves them at the best point that it saw. It backs off from a point where the step fails or is
/// not finite. If the first point is such, it throws, and no variable has changed.
LbfgsResult lbfgs(Executor& executor, const Operand& loss, const std::vector<Node>& variables,
                  const Feeds& feeds = {}, const LbfgsOptions& options = {});

}  // namespace weft
