#pragma once

#include <weft/graph/node.h>

#include <functional>
#include <optional>
#include <vector>

namespace weft {

struct WhileOptions {
  /// If the condition still holds after so many steps, the call fails. Derivatives in reverse mode
  /// need it, and take memory for that many states.
  std::optional<int64_t> max_steps = {};
};

using WhileCondition = std::function<Node(const std::vector<Node>& state)>;
using WhileBody = std::function<std::vector<Node>(const std::vector<Node>& state)>;

/// Applies `body` to the state for as long as `condition` gives true, and returns the last state.
/// That starts as `init`, and keeps its shapes and dtypes. Each function is called once, to build
/// its nodes, and may use outer ones.
std::vector<Node> while_loop(const WhileCondition& condition, const WhileBody& body,
                             const std::vector<Node>& init, const WhileOptions& options = {},
                             SourceLocation location = SourceLocation::here());

}  // namespace weft
