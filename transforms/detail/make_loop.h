#pragma once

#include <weft/transforms/detail/loop_op.h>

namespace weft::detail {

struct LoopParts {
  LoopKind kind;
  Node steps;  ///< An integer scalar that is known when a plan is made.
  StepInputs<Binding> bindings = {};
  StepOutputs<Node> outputs = {};
  /// Slices and invariants that are bound only if the outputs use them.
  StepInputs<Binding> spare = {};
};

/// The results of a new loop. Outer nodes that the outputs use become further invariants, and each
/// random draw among them gets another key in each step.
StepOutputs<Node> make_loop(LoopParts parts);

/// A parameter with the shape and dtype of `argument`, bound to it.
Binding stand_in(const Node& argument);
/// The same for one row of it.
Binding stand_in_for_row(const Node& rows);

std::vector<Node> parameters_of(const std::vector<Binding>& bindings);

}  // namespace weft::detail
