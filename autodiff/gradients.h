// Reverse-mode differentiation. The results are ordinary nodes, so they can be differentiated too.
#pragma once

#include <weft/graph/node.h>

#include <vector>

namespace weft {

/// The gradient of the scalar `y` at each of `xs`, which may be any float nodes. It is zeros where
/// `y` does not depend on one.
std::vector<Node> gradients(const Operand& y, const std::vector<Node>& xs);

/// The gradient of `reduce_sum(y * cotangent)` at each of `xs`, with the cotangent held fixed.
std::vector<Node> vjp(const Operand& y, const std::vector<Node>& xs, const Node& cotangent);

/// The value of `x`, through which no gradient flows.
Node stop_gradient(const Operand& x);

}  // namespace weft
