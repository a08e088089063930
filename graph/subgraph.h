#pragma once

#include <weft/graph/traversal.h>

#include <unordered_set>

namespace weft::detail {

/// The nodes that some roots need, down to the leaves or to nodes whose values will be given.
struct Subgraph {
  Subgraph() = default;
  explicit Subgraph(std::span<const Node> roots, const std::unordered_set<Node>& given = {});

  bool is_computed(const Node& node) const { return computed[order.position.at(node)]; }

  /// Leaves out inputs of which all that is needed was known when the graph was built.
  NodeOrder order;
  /// Per node of `order`: whether its data is needed, and not only its shape.
  std::vector<bool> computed;
  /// Per bundle that it computes, the results whose data is needed, in order.
  std::unordered_map<Node, std::vector<size_t>> wanted_results;
  /// Whether it computes an op that needs the other ranks.
  bool is_collective = false;
};

/// Whether this input holds sizes or axes that only running some kernels reveals.
bool is_evaluated_at_plan_time(const Node& node, size_t input);

}  // namespace weft::detail
