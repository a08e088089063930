#pragma once

#include <weft/inspect/derivative_probe.h>

namespace weft::detail {

/// For a `y` whose derivative by `x` is wrong, the first op between them whose own rule is.
std::optional<GradientMismatch> find_culprit(WideGraph& graph, const Node& y, const Node& x,
                                             const ProbeSettings& settings);

}  // namespace weft::detail
