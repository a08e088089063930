// Derivatives beyond the gradient. Like it they are ordinary nodes, and `xs` are any float nodes.
#pragma once

#include <weft/graph/node.h>

#include <vector>

namespace weft {

/// The rate at which `y` changes as each of `xs` moves along its tangent. It has the shape of `y`.
Node jvp(const Operand& y, const std::vector<Node>& xs, const std::vector<Node>& tangents);

/// The Hessian of the scalar `y` times the tangents, without forming it: one node for each of `xs`.
std::vector<Node> hvp(const Operand& y, const std::vector<Node>& xs,
                      const std::vector<Node>& tangents);

/// A Jacobian is one pass, batched over the elements of one side.
enum class JacobianMode : uint8_t {
  fewest_passes,
  forward,  ///< A `jvp` for each element of `xs`.
  reverse,  ///< A `vjp` for each element of `y`.
};

struct JacobianOptions {
  JacobianMode mode = JacobianMode::fewest_passes;
};

/// For each of `xs`, a node of its dtype with the axes of `y` and then its own.
std::vector<Node> jacobian(const Operand& y, const std::vector<Node>& xs,
                           const JacobianOptions& options = {});

/// Block `[i][j]` has the axes of `y`, then those of `xs[i]`, then those of `xs[j]`.
std::vector<std::vector<Node>> hessian(const Operand& y, const std::vector<Node>& xs);

}  // namespace weft
