#pragma once

#include <weft/graph/node.h>

#include <functional>
#include <vector>

namespace weft {

using Branch = std::function<std::vector<Node>()>;

/// The results of one of two sides, which must agree in their shapes and dtypes. Both functions are
/// called once, to build their nodes, but only the side that the one bool in `predicate` picks is
/// computed. So the other can neither fail a step nor put a NaN in a gradient.
std::vector<Node> cond(const Operand& predicate, const Branch& if_true, const Branch& if_false);

}  // namespace weft
