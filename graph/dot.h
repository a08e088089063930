#pragma once

#include <weft/graph/node.h>

#include <string>
#include <utility>
#include <vector>

namespace weft {

struct DotOptions {
  /// A caption for each of these nodes, such as "loss".
  std::vector<std::pair<Node, std::string>> captions = {};
};

/// The graph that computes `outputs`, in Graphviz's language. Each node shows its op, dtype, shape
/// and source line, and those that a gradient rule made are drawn apart. The body of a loop, a
/// branch or a vmap is drawn in a frame.
std::string to_dot(const std::vector<Node>& outputs, const DotOptions& options = {});

}  // namespace weft
