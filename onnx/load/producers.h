// Which op of the file made each node, for looking back from a result.
#pragma once

#include <weft/onnx/format/model.h>

#include <unordered_map>

namespace weft::detail::onnx {

struct Producer {
  std::string_view type;
  Nodes inputs;
  /// For a mean that keeps its axis, and a softmax: whether that is the last axis alone.
  bool is_along_last_axis = false;
};

using Producers = std::unordered_map<Node, Producer>;

/// Null unless an op of this type made `node`.
inline const Producer* made_by(std::string_view type, const Node& node,
                               const Producers& producers) {
  const auto found = producers.find(node);
  return found != producers.end() && found->second.type == type ? &found->second : nullptr;
}

}  // namespace weft::detail::onnx
