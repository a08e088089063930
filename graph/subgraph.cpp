#include <weft/graph/bundle.h>
#include <weft/graph/node_data.h>
#include <weft/graph/subgraph.h>

namespace weft::detail {
namespace {

bool is_needed(const Node& node, size_t input) {
  switch (use_of(node, input)) {
    case Use::shape_only:
    case Use::gradient_only: return !node.inputs()[input].shape().is_fixed();
    case Use::plan_time: return is_evaluated_at_plan_time(node, input);
    case Use::value: break;
  }
  return true;
}

}  // namespace

bool is_evaluated_at_plan_time(const Node& node, size_t input) {
  return use_of(node, input) == Use::plan_time && !has_exact_values(type_of(node.inputs()[input]));
}

Subgraph::Subgraph(std::span<const Node> roots, const std::unordered_set<Node>& given) {
  order = topological_order(roots, [&](const Node& node, size_t input) {
    return is_needed(node, input) && !given.contains(node);
  });
  computed.resize(order.nodes.size());
  for (const Node& root : roots) computed[order.position.at(root)] = true;
  for (auto index = std::ssize(order.nodes) - 1; index >= 0; --index) {
    const Node& node = order.nodes[index];
    if (given.contains(node)) continue;
    if (const std::optional<size_t> result = result_index(node)) {
      const Node& bundle = producer_of(node);
      if (!bundle_op(bundle)->shape_follows_from_inputs(*result)) computed[index] = true;
      if (computed[index]) wanted_results[bundle].push_back(*result);
    }
    if (computed[index] && node.op().is_collective()) is_collective = true;
    for (size_t input = 0; input < node.inputs().size(); ++input) {
      const bool is_read = computed[index] && use_of(node, input) == Use::value;
      // Sizes and axes are needed even for a node of which only the shape is.
      if (is_read || is_evaluated_at_plan_time(node, input)) {
        computed[order.position.at(node.inputs()[input])] = true;
      }
    }
  }
  for (auto& [bundle, results] : wanted_results) {
    std::ranges::sort(results);
    results.erase(std::unique(results.begin(), results.end()), results.end());
  }
}

}  // namespace weft::detail
