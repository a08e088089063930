#pragma once

#include <weft/graph/node.h>

#include <string_view>
#include <vector>

namespace weft {

/// NumPy's `einsum`, such as `einsum("bij,bjk->bik", {a, b})`. Labels that the output lacks are
/// summed over, one that is repeated in an operand takes a diagonal, and `...` stands for axes that
/// broadcast. Without `->` the output has those axes, and then the labels that appear once, sorted.
Node einsum(std::string_view equation, const std::vector<Node>& operands,
            SourceLocation location = SourceLocation::here());

}  // namespace weft
