#pragma once

#include <weft/graph/bundle.h>

namespace weft::detail {

/// The gradient at each input of a loop, from a loop that runs the other way.
std::vector<Node> backward_loop(const Node& bundle, const BundleGradient& gradient);

/// Its place-holder in the first pass of forward mode. The gradient of that is a loop that carries
/// the tangents along with the values, and so needs no memory for each step.
std::vector<Node> loop_to_be_transposed(const Node& bundle, const BundleGradient& gradient);

}  // namespace weft::detail
