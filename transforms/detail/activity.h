#pragma once

#include <weft/graph/body.h>

namespace weft::detail {

/// Which derivatives a loop must take, to relate some of its inputs to some of its results.
struct Activity {
  /// `from` has a flag for each parameter, and `to` one for each result.
  Activity(const Body& body, const std::vector<bool>& from, const std::vector<bool>& to);

  /// The parameters on a path between the two, which may pass through any number of steps.
  std::vector<size_t> parameters;
  /// The results on such a path. A carry is among both or among neither.
  std::vector<size_t> results;
};

/// The nodes of a body whose values may differ from step to step.
std::unordered_set<Node> varying_nodes(const Body& body);

}  // namespace weft::detail
