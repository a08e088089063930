#include <weft/graph/traversal.h>

namespace weft::detail {

NodeOrder topological_order(std::span<const Node> roots,
                            const std::function<bool(const Node&, size_t)>& follow) {
  struct Visit {
    const Node* node;
    size_t next_input;
  };
  NodeOrder order;
  std::vector<Visit> stack;
  const auto enter = [&](const Node& node) {
    if (!order.position.contains(node)) stack.push_back({&node, 0});
  };
  for (const Node& root : roots) {
    enter(root);
    while (!stack.empty()) {
      const Node& node = *stack.back().node;
      const size_t input = stack.back().next_input++;
      if (input == node.inputs().size()) {
        order.position.emplace(node, order.nodes.size());
        order.nodes.push_back(node);
        stack.pop_back();
      } else if (follow(node, input)) {
        enter(node.inputs()[input]);
      }
    }
  }
  return order;
}

}  // namespace weft::detail
