#pragma once

#include <weft/graph/subgraph.h>
#include <weft/graph/tensor.h>
#include <weft/graph/updates.h>
#include <weft/runtime/ir/list_text.h>

#include <map>

namespace weft::detail {

/// What `compile` was asked for, checked, and the part of the graph that it takes.
struct Signature {
  Signature(std::vector<Node> placeholders, std::vector<Node> results, Updates assignments);
  /// The part of a graph from any nodes, which are fed, to others. They may be those of a body.
  static Signature of_part(std::vector<Node> given, std::vector<Node> results);

  /// Throws, naming the placeholder, for a feed that does not fit it.
  void check_feeds(std::span<const Tensor> feeds) const;

  InputNames names() const;

  std::vector<Node> inputs;
  std::vector<Node> outputs;
  Updates updates;

  Subgraph graph;
  /// One draw stands for each random stream.
  std::vector<Node> variables;
  /// The computed draws from each stream, in the order in which they were built.
  std::map<std::string, std::vector<Node>> streams;
  /// Whether the rows of steps that a loop does not take are zeros, so that they can be looked at.
  bool clears_stacks = false;

 private:
  Signature() = default;
  void take_graph(const std::vector<Node>& roots);
};

}  // namespace weft::detail
