// Ops that reorder axes, as views.
#pragma once

#include <weft/graph/node.h>

namespace weft {

/// Reverses the order of all axes.
Node transpose(const Operand& x);

/// Axis `i` of the result is axis `order[i]` of `x`.
Node transpose(const Operand& x, const std::vector<int64_t>& order);

Node swapaxes(const Operand& x, int64_t a, int64_t b);
Node moveaxis(const Operand& x, int64_t source, int64_t destination);

}  // namespace weft
