#pragma once

#include <weft/ops/arguments.h>

namespace weft::detail {

/// The softmax, but never NaN for an infinity: -inf gets 0, also where there is nothing else, and
/// elements that are inf share the whole.
Node softmax_with_limits(const Node& x, const Axes& axes);

}  // namespace weft::detail
