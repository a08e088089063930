#pragma once

#include <weft/graph/tensor.h>
#include <weft/graph/traversal.h>
#include <weft/graph/updates.h>

#include <map>

namespace weft::detail {

/// What `compile` was asked for, checked, and the part of the graph that it takes.
struct Signature {
  Signature(std::vector<Node> placeholders, std::vector<Node> results, Updates assignments);

  /// Throws, naming the placeholder, for a feed that does not fit it.
  void check_feeds(std::span<const Tensor> feeds) const;

  /// Of the ops' names, types and inputs, and of the constants' values.
  uint64_t fingerprint() const;

  std::vector<Node> inputs;
  std::vector<Node> outputs;
  Updates updates;

  /// Leaves out inputs of which all that is needed was known when the graph was built.
  NodeOrder order;
  /// Per node of `order`: whether its data is needed, and not only its shape.
  std::vector<bool> computed;
  /// One draw stands for each random stream.
  std::vector<Node> variables;
  /// The computed draws from each stream, in the order in which they were built.
  std::map<std::string, std::vector<Node>> streams;
  /// Whether it computes an op that needs the other ranks.
  bool is_collective = false;
};

}  // namespace weft::detail
