#pragma once

#include <weft/graph/node.h>

namespace weft::detail {

/// `x` itself. Computing it fails the step with `message` unless the bool scalar `holds` is true.
Node required(const Node& x, const Node& holds, const std::string& message);

}  // namespace weft::detail
