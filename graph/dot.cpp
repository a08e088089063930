#include <weft/graph/dot.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/graph/printable.h>
#include <weft/graph/traversal.h>

#include <unordered_set>

namespace weft {

using namespace detail;

namespace {

// Graphviz reads escapes and HTML entities even in quotes, and limits a string's unbroken length.
std::string escaped(std::string_view text) {
  constexpr int kLettersInLine = 60;
  std::string result;
  int letters = 0;
  for (const char byte : printable(text)) {
    const bool starts_a_letter = (byte & 0xc0) != 0x80;
    if (starts_a_letter && letters++ == kLettersInLine) {
      result += R"(\n" + ")";
      letters = 1;
    }
    if (byte == '"' || byte == '\\') result += '\\';
    result += byte;
    if (byte == '&') result += "amp;";
  }
  return result;
}

bool is_computed(const Node& node, size_t input) {
  return use_of(node, input) == Use::value || use_of(node, input) == Use::plan_time;
}

// With the constants that only it reads, such as the gradient's seed.
std::unordered_set<Node> backward_part(const std::vector<Node>& nodes) {
  std::unordered_set<Node> part;
  std::unordered_set<Node> read_forward;
  for (const Node& node : nodes) {
    if (node.origin().backward) part.insert(node);
    for (const Node& input : node.inputs()) {
      if (constant_value(input) == nullptr) continue;
      (node.origin().backward ? part : read_forward).insert(input);
    }
  }
  for (const Node& node : read_forward) part.erase(node);
  return part;
}

std::string attributes(const Node& node, std::vector<std::string> lines, bool is_output) {
  const Tensor* value = constant_value(node);
  const bool is_number = value != nullptr && node.shape() == Shape{};
  if (is_number) {
    lines.push_back(to_string(*value));
  } else {
    lines.push_back(leaf_info(node) != nullptr ? name_of(node) : node.op().name());
    lines.push_back(fmt::format("{} {}", node.dtype(), node.shape()));
    lines.push_back(describe_call(node.origin(), node.op().name()));
  }
  for (std::string& line : lines) line = escaped(line);
  const char* colour = is_number                ? "white"
                       : is_variable(node)      ? "#fdf0c2"
                       : is_placeholder(node)   ? "#d9f0d3"
                       : node.origin().backward ? "#fbdcd5"
                                                : "#dbe9f6";
  return fmt::format(R"(label="{}", fillcolor="{}"{})", fmt::join(lines, R"(\n)"), colour,
                     is_output ? ", penwidth=2.5" : "");
}

}  // namespace

std::string to_dot(const std::vector<Node>& outputs, const DotOptions& options) {
  const NodeOrder order = topological_order(outputs, is_computed);
  const std::unordered_set<Node> is_output(outputs.begin(), outputs.end());
  std::vector<std::vector<std::string>> captions(order.nodes.size());
  for (const auto& [node, caption] : options.captions) {
    if (!order.position.contains(node)) {
      fail("to_dot: the outputs do not need the node with the caption '{}': {}", caption, node);
    }
    captions[order.position.at(node)].push_back(caption);
  }

  const std::unordered_set<Node> in_backward = backward_part(order.nodes);
  std::string forward;
  std::string backward;
  std::string edges;
  for (size_t index = 0; index < order.nodes.size(); ++index) {
    const Node& node = order.nodes[index];
    (in_backward.contains(node) ? backward : forward) += fmt::format(
        "    n{} [{}];\n", index, attributes(node, captions[index], is_output.contains(node)));
    for (size_t input = 0; input < node.inputs().size(); ++input) {
      const auto from = order.position.find(node.inputs()[input]);
      if (from == order.position.end()) continue;
      edges += fmt::format("  n{} -> n{}{};\n", from->second, index,
                           is_computed(node, input) ? "" : " [style=dashed]");
    }
  }
  const auto cluster = [](const char* name, const std::string& nodes) {
    if (nodes.empty()) return nodes;
    return fmt::format("  subgraph cluster_{0} {{\n    label={0};\n{1}  }}\n", name, nodes);
  };
  return fmt::format(
      "digraph weft {{\n"
      "  graph [fontname=Helvetica, color=gray70, labeljust=l, labelloc=b, ranksep=0.3];\n"
      "  node [fontname=Helvetica, fontsize=10, shape=box, style=\"filled,rounded\", width=0, "
      "height=0];\n"
      "  edge [color=gray40, arrowsize=0.7];\n"
      "{}{}{}}}\n",
      cluster("forward", forward), cluster("backward", backward), edges);
}

}  // namespace weft
