#pragma once

#include <weft/graph/node.h>

#include <vector>

namespace weft {

/// The 2-norm of all elements of `gradients` together: f64 if any of them is, else f32.
Node global_norm(const std::vector<Node>& gradients,
                 SourceLocation location = SourceLocation::here());

/// `gradients`, all scaled by `min(1, max_norm / (global_norm + 1e-6))`, as by PyTorch's
/// `clip_grad_norm_`.
std::vector<Node> clip_by_global_norm(const std::vector<Node>& gradients, double max_norm,
                                      SourceLocation location = SourceLocation::here());

}  // namespace weft
