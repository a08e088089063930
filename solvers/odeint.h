#pragma once

#include <weft/graph/node.h>

#include <functional>

namespace weft {

struct OdeOptions {
  /// A step is taken if its error, over `atol + rtol * |y|`, has a root mean square of at most 1.
  double rtol = 1e-6;
  double atol = 1e-9;
  /// Of all steps that are tried. A call that needs more fails. Derivatives in reverse mode take
  /// memory for twice that many states.
  int64_t max_steps = 4096;
};

/// The slope at `y` and the scalar time `t`, which has the dtype of `y`.
using OdeFunction = std::function<Node(const Node& y, const Node& t)>;

/// Solves `dy/dt = slope(y, t)` from `y0` at the first of `times`, by Dormand and Prince's adaptive
/// method, and returns a row for each time. `y0` is f32 or f64, and `times` a vector that only
/// rises or only falls. `slope` is called once, to build its nodes, and may use outer ones.
///
/// Derivatives are those of the steps that were taken, with their sizes held fixed.
Node odeint(const OdeFunction& slope, const Operand& y0, const Node& times,
            const OdeOptions& options = {});

}  // namespace weft
