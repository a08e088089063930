#pragma once

#include <weft/graph/op.h>

#include <algorithm>

namespace weft::detail {

/// Greater with each call. Only the order of these numbers may be used, so that no graph depends on
/// what else a program builds.
uint64_t next_serial();

struct Trace;

struct NodeData {
  NodeData() = default;
  ~NodeData();
  NodeData(const NodeData&) = delete;
  NodeData& operator=(const NodeData&) = delete;

  static const NodeData& of(const Node& node);
  static Node handle(std::shared_ptr<NodeData> data) { return Node(std::move(data)); }

  std::shared_ptr<const Op> op;
  std::vector<Node> inputs;
  std::vector<Use> uses;
  TensorType type;
  Origin origin;
  std::shared_ptr<const Trace> trace;  ///< Of the body that it was built in, if any.
  uint64_t serial = next_serial();     ///< Greater than those of all the nodes that it depends on.
};

inline const TensorType& type_of(const Node& node) { return NodeData::of(node).type; }
inline uint64_t serial_of(const Node& node) { return NodeData::of(node).serial; }
inline Use use_of(const Node& node, size_t input) { return NodeData::of(node).uses[input]; }

inline bool has_exact_values(const TensorType& type) {
  return type.values && std::ranges::all_of(*type.values, &Interval::is_fixed);
}

}  // namespace weft::detail
