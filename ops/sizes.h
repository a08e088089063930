// Sizes as values. They are known when a plan is made, and need none of `x`'s data.
#pragma once

#include <weft/graph/node.h>

#include <optional>

namespace weft {

/// The length of one axis, as an i64 scalar.
Node dim(const Operand& x, int64_t axis);

/// The lengths of all axes, as an i64 vector.
Node shape_of(const Operand& x);

namespace detail {

/// The axis, if `size` is `dim(x, axis)` of this very `x`.
std::optional<int64_t> axis_measured(const Node& size, const Node& x);

}  // namespace detail
}  // namespace weft
