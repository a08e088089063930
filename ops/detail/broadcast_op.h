#pragma once

#include <weft/graph/node.h>

namespace weft::detail {

/// `x` broadcast to the shape that `like` has at run time.
Node broadcast_like(const Node& x, const Node& like);

/// Undoes the implicit broadcast of `input` on its gradient.
Node sum_like(const Node& gradient, const Node& input);

}  // namespace weft::detail
