#pragma once

#include <weft/graph/node.h>

#include <functional>
#include <span>
#include <unordered_map>

namespace weft::detail {

/// The nodes that some roots depend on, each after its inputs, in an order fixed by the graph.
struct NodeOrder {
  std::vector<Node> nodes;
  std::unordered_map<Node, size_t> position;
};

/// `follow(node, i)` says whether input `i` of `node` counts.
NodeOrder topological_order(std::span<const Node> roots,
                            const std::function<bool(const Node&, size_t)>& follow);

}  // namespace weft::detail
