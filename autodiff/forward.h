#pragma once

#include <weft/autodiff/backward.h>

namespace weft::detail {

/// The passes that take one tangent for each of `xs` to the tangent of each of `ys`.
Backward forward_passes(const std::vector<Node>& ys, const std::vector<Node>& xs,
                        SourceLocation location, std::unordered_set<Node> cut = {});

}  // namespace weft::detail
