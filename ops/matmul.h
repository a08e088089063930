#pragma once

#include <weft/graph/node.h>

namespace weft {

/// NumPy's `matmul`: the last two axes multiply and the others broadcast. A vector counts as a row
/// on the left and as a column on the right, and the result lacks that axis.
Node matmul(const Operand& a, const Node& b);

}  // namespace weft
