#pragma once

#include <weft/graph/body.h>
#include <weft/graph/subgraph.h>

#include <set>

namespace weft::detail {

/// What each step of a loop must compute for some of the loop's results.
struct LiveStep {
  LiveStep(const Body& body, std::span<const size_t> wanted_results);

  /// Whether the step needs the data of this parameter, and not only its shape.
  bool reads(const Node& parameter) const {
    return graph.order.position.contains(parameter) && graph.is_computed(parameter);
  }

  /// The wanted results, the flag that ends the loop, and each carry that any of them reads.
  std::set<size_t> results;
  std::vector<Node> roots;  ///< The node of each of those.
  Subgraph graph;
};

}  // namespace weft::detail
