#pragma once

#include <weft/graph/leaves.h>

namespace weft::detail {

/// A placeholder or a variable: a node whose value the executor supplies.
struct LeafInfo {
  std::string name;
  Initializer initializer = {};  ///< Empty for a placeholder.
  bool trainable = false;
  bool persistent = false;
};

/// Null for any other node.
const LeafInfo* leaf_info(const Node& node);
bool is_placeholder(const Node& node);
bool is_variable(const Node& node);

}  // namespace weft::detail
