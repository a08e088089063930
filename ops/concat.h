// Joining tensors, which copies them, and splitting them, which gives views.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// Along an axis that they have.
Node concat(const std::vector<Node>& nodes, int64_t axis = 0,
            SourceLocation location = SourceLocation::here());

/// Along a new axis.
Node stack(const std::vector<Node>& nodes, int64_t axis = 0,
           SourceLocation location = SourceLocation::here());

/// Into `count` equal parts.
std::vector<Node> split(const Operand& x, int64_t count, int64_t axis = 0);

/// Into parts of these lengths, which add up to the length of the axis.
std::vector<Node> split_sizes(const Operand& x, const Sizes& sizes, int64_t axis = 0);

}  // namespace weft
