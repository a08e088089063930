#include <weft/graph/bundle.h>
#include <weft/graph/dot.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/live_step.h>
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
    if (bundle_op(node) == nullptr)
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

std::string parameter_attributes(const Body& body, size_t input, const Node& parameter,
                                 std::vector<std::string> lines) {
  const size_t carries = body.parameters.carries.size();
  lines.emplace_back(input < carries                             ? "carry"
                     : input < body.parameters.first_invariant() ? "row"
                                                                 : "each step");
  lines.push_back(fmt::format("{} {}", parameter.dtype(), parameter.shape()));
  for (std::string& line : lines) line = escaped(line);
  return fmt::format(R"(label="{}", fillcolor="#e7e0f3")", fmt::join(lines, R"(\n)"));
}

/// A node gets a box in each body that computes it, and so a number for each.
class Drawing {
 public:
  Drawing(const std::vector<Node>& outputs, const DotOptions& options)
      : outputs_(outputs.begin(), outputs.end()) {
    for (const auto& [node, caption] : options.captions) captions_[node].push_back(caption);
    const NodeOrder order = topological_order(outputs, is_computed);
    const std::unordered_set<Node> in_backward = backward_part(order.nodes);
    const Part whole = part_of(order.nodes, {});
    for (const Node& node : order.nodes)
      (in_backward.contains(node) ? backward : forward) += draw(node, whole);
    for (const auto& [node, caption] : options.captions) {
      if (drawn_.contains(node)) continue;
      fail("to_dot: the outputs do not need the node with the caption '{}': {}", caption, node);
    }
  }

  std::string forward;
  std::string backward;
  std::string edges;

 private:
  /// The graph outside all loops, or one body.
  struct Part {
    std::unordered_map<Node, size_t> numbers;
    std::unordered_map<Node, std::vector<size_t>> wanted_results = {};
  };

  Part part_of(const std::vector<Node>& nodes, std::unordered_map<Node, size_t> parameters) {
    Part part{std::move(parameters)};
    for (const Node& node : nodes) {
      if (part.numbers.contains(node)) continue;
      part.numbers[node] = boxes_++;
      if (const std::optional<size_t> result = result_index(node))
        part.wanted_results[producer_of(node)].push_back(*result);
    }
    return part;
  }

  std::vector<std::string> captions_of(const Node& node) {
    drawn_.insert(node);
    return captions_.contains(node) ? captions_.at(node) : std::vector<std::string>();
  }

  void connect(const Part& part, const Node& from, size_t to, const char* style = "") {
    const auto found = part.numbers.find(from);
    if (found != part.numbers.end())
      edges += fmt::format("  n{} -> n{}{};\n", found->second, to, style);
  }

  std::string draw(const Node& node, const Part& part) {
    const size_t number = part.numbers.at(node);
    std::string text = fmt::format("    n{} [{}];\n", number,
                                   attributes(node, captions_of(node), outputs_.contains(node)));
    const bool is_loop = body_of(node) != nullptr;
    // A loop's other inputs lead to its parameters.
    for (size_t input = is_loop ? node.inputs().size() - 1 : 0; input < node.inputs().size();
         ++input)
      connect(part, node.inputs()[input], number,
              is_computed(node, input) ? "" : " [style=dashed]");
    return is_loop ? draw_body(node, part) + text : text;
  }

  std::string draw_body(const Node& bundle, const Part& around) {
    const Body& body = *body_of(bundle);
    const LiveStep live(body, around.wanted_results.at(bundle));
    const std::unordered_set<Node> cut = body.cut();
    const NodeOrder order = topological_order(live.roots, [&](const Node& node, size_t input) {
      return is_computed(node, input) && !cut.contains(node);
    });
    const size_t loop = around.numbers.at(bundle);
    const std::vector<Node> parameters = body.parameters.all();
    std::unordered_map<Node, size_t> numbers;
    std::string boxes;
    for (size_t input = 0; input < parameters.size(); ++input) {
      const Node& parameter = parameters[input];
      const Node& argument = bundle.inputs()[input];
      const bool is_count =
          body.form.ending == Ending::at_count && input == body.parameters.first_invariant();
      const bool is_carried =
          input < body.parameters.carries.size() && live.results.contains(input);
      if (is_count) connect(around, argument, loop);
      if (!is_carried && !order.position.contains(parameter)) continue;
      if (parameter.is(argument) && around.numbers.contains(argument)) {
        numbers[parameter] = around.numbers.at(argument);
        continue;
      }
      const size_t number = numbers[parameter] = boxes_++;
      boxes += fmt::format("    n{} [{}];\n", number,
                           parameter_attributes(body, input, parameter, captions_of(parameter)));
      connect(around, argument, number);
    }
    const Part part = part_of(order.nodes, std::move(numbers));
    for (const Node& node : order.nodes) {
      if (!cut.contains(node)) boxes += draw(node, part);
    }
    for (const size_t result : live.results) {
      connect(part, body.result(result).node, loop);
      if (result >= body.parameters.carries.size()) continue;
      connect(part, body.result(result).node, part.numbers.at(parameters[result]),
              " [style=dotted, constraint=false]");
    }
    const std::string call = describe_call(bundle.origin(), bundle.op().name());
    return fmt::format("    subgraph cluster_n{} {{\n    label=\"{}\";\n{}    }}\n", loop,
                       escaped("body of " + call), boxes);
  }

  std::unordered_set<Node> outputs_;
  std::unordered_map<Node, std::vector<std::string>> captions_;
  std::unordered_set<Node> drawn_;
  size_t boxes_ = 0;
};

}  // namespace

std::string to_dot(const std::vector<Node>& outputs, const DotOptions& options) {
  const Drawing drawing(outputs, options);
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
      cluster("forward", drawing.forward), cluster("backward", drawing.backward), drawing.edges);
}

}  // namespace weft
