#pragma once

#include <weft/inspect/derivative_probe.h>

namespace weft::detail {

struct WrongRule {
  GradientMismatch mismatch;
  /// In a body, the step in which it is wrong, and then those of the loops around.
  std::vector<std::string> steps = {};
};

/// For a `y` whose derivative by `x` is wrong, the first op between them whose own rule is.
std::optional<WrongRule> find_culprit(WideGraph& graph, const Node& y, const Node& x,
                                      const ProbeSettings& settings);

}  // namespace weft::detail
