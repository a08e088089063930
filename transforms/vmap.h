#pragma once

#include <weft/graph/node.h>

#include <functional>
#include <vector>

namespace weft {

using RowFunction = std::function<std::vector<Node>(const std::vector<Node>& row)>;

/// What `function` gives for each row of `xs`, stacked along a new first axis. It is called once,
/// to build the nodes of one row, and may use outer nodes. Each kernel then serves all rows at
/// once.
std::vector<Node> vmap(const RowFunction& function, const std::vector<Node>& xs,
                       SourceLocation location = SourceLocation::here());

}  // namespace weft
