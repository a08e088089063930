#include <weft/autodiff/backward.h>
#include <weft/graph/node_data.h>
#include <weft/transforms/detail/activity.h>

namespace weft::detail {
namespace {

using NodeSet = std::unordered_set<Node>;
using Edges = std::unordered_multimap<Node, Node>;

NodeSet reached_from(std::vector<Node> pending, const Edges& edges) {
  NodeSet reached;
  while (!pending.empty()) {
    const Node node = std::move(pending.back());
    pending.pop_back();
    if (!reached.insert(node).second) continue;
    const auto [first, last] = edges.equal_range(node);
    for (auto edge = first; edge != last; ++edge) pending.push_back(edge->second);
  }
  return reached;
}

}  // namespace

Activity::Activity(const Body& body, const std::vector<bool>& from, const std::vector<bool>& to) {
  const NodeSet cut = body.cut();
  const std::vector<Node> all = body.parameters.all();
  const size_t carries = body.parameters.carries.size();
  Edges onward;
  Edges back;
  const auto connect = [&](const Node& source, const Node& target) {
    onward.emplace(source, target);
    back.emplace(target, source);
  };
  for (const Node& node : body.order.nodes) {
    for (size_t input = 0; !cut.contains(node) && input < node.inputs().size(); ++input) {
      if (carries_gradient(node, input)) connect(node.inputs()[input], node);
    }
  }
  for (size_t carry = 0; carry < carries; ++carry) connect(body.outputs.carries[carry], all[carry]);

  // The last value of a carry is its parameter in the step that would come next.
  const auto node_of = [&](size_t result) {
    return result < carries ? all[result] : body.result(result).node;
  };
  std::vector<Node> sources;
  std::vector<Node> targets;
  for (size_t index = 0; index < all.size(); ++index) {
    if (from[index]) sources.push_back(all[index]);
  }
  for (size_t index = 0; index < body.result_count(); ++index) {
    if (to[index]) targets.push_back(node_of(index));
  }
  const NodeSet varied = reached_from(sources, onward);
  const NodeSet useful = reached_from(targets, back);
  const auto is_active = [&](const Node& node) {
    return varied.contains(node) && useful.contains(node);
  };
  for (size_t index = 0; index < all.size(); ++index) {
    if (is_active(all[index])) parameters.push_back(index);
  }
  for (size_t index = 0; index < body.result_count(); ++index) {
    if ((index < carries || to[index]) && is_active(node_of(index))) results.push_back(index);
  }
}

std::unordered_set<Node> varying_nodes(const Body& body) {
  const NodeSet cut = body.cut();
  NodeSet varying(body.parameters.carries.begin(), body.parameters.carries.end());
  varying.insert(body.parameters.slices.begin(), body.parameters.slices.end());
  for (const Node& node : body.order.nodes) {
    for (size_t input = 0; !cut.contains(node) && input < node.inputs().size(); ++input) {
      if (use_of(node, input) == Use::value && varying.contains(node.inputs()[input]))
        varying.insert(node);
    }
  }
  return varying;
}

}  // namespace weft::detail
