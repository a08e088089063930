#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/trace.h>
#include <weft/runtime/lower/signature.h>

#include <algorithm>
#include <unordered_set>

namespace weft::detail {
namespace {

void check_updates(const Updates& updates) {
  std::unordered_set<Node> updated;
  for (const auto& [variable, value] : updates) {
    if (!is_variable(variable))
      fail("only variables can be updated, not a {}", variable.op().name());
    const std::string& name = name_of(variable);
    if (!updated.insert(variable).second) fail("the variable '{}' is updated twice", name);
    if (value.dtype() != variable.dtype() || !value.shape().contains(variable.shape())) {
      fail("the variable '{}' is {} {}, but its update is {} {}", name, variable.dtype(),
           variable.shape(), value.dtype(), value.shape());
    }
  }
}

}  // namespace

Signature::Signature(std::vector<Node> placeholders, std::vector<Node> results, Updates assignments)
    : inputs(std::move(placeholders)),
      outputs(std::move(results)),
      updates(std::move(assignments)) {
  std::unordered_set<Node> fed;
  for (const Node& input : inputs) {
    if (!is_placeholder(input)) fail("only placeholders can be fed, not a {}", input.op().name());
    if (!fed.insert(input).second) fail("the placeholder '{}' is listed twice", name_of(input));
  }
  check_updates(updates);

  std::vector<Node> roots = outputs;
  for (const auto& [variable, value] : updates) roots.insert(roots.end(), {value, variable});
  std::ranges::for_each(roots, require_in_reach);
  take_graph(roots);
}

Signature Signature::of_part(std::vector<Node> given, std::vector<Node> results) {
  Signature part;
  part.inputs = std::move(given);
  part.outputs = std::move(results);
  part.take_graph(part.outputs);
  return part;
}

void Signature::take_graph(const std::vector<Node>& roots) {
  const std::unordered_set<Node> fed(inputs.begin(), inputs.end());
  graph = Subgraph(roots, fed);
  for (const Node& node : graph.order.nodes) {
    if (fed.contains(node)) continue;
    if (is_draw(node)) {
      // One that is here for a dynamic shape alone would shift the counters of the others.
      if (graph.is_computed(node)) streams[name_of(node)].push_back(node);
    } else if (is_variable(node)) {
      variables.push_back(node);
    }
    if (is_placeholder(node)) {
      fail("the placeholder '{}' is needed, but is not among the inputs", name_of(node));
    }
  }
  for (auto& [name, draws] : streams) {
    std::ranges::sort(draws, {}, [](const Node& draw) { return *leaf_info(draw)->draw; });
    variables.push_back(draws[0]);
  }
}

InputNames Signature::names() const {
  InputNames names;
  for (const Node& input : inputs) names.feeds.push_back(name_of(input));
  for (const Node& variable : variables) names.variables.push_back(name_of(variable));
  return names;
}

void Signature::check_feeds(std::span<const Tensor> feeds) const {
  if (feeds.size() != inputs.size()) {
    fail("the function takes {} feeds, but was given {}", inputs.size(), feeds.size());
  }
  for (size_t index = 0; index < feeds.size(); ++index) {
    const Node& input = inputs[index];
    const Tensor& feed = feeds[index];
    if (!feed.has_value()) fail("the feed for the placeholder '{}' holds nothing", name_of(input));
    if (feed.dtype() != input.dtype() || !input.shape().contains(feed.shape())) {
      throw error_at(input.origin(),
                     fmt::format("'{}' is {} {}, but was fed {} {}", name_of(input), input.dtype(),
                                 input.shape(), feed.dtype(), feed.shape()));
    }
  }
}

}  // namespace weft::detail
