// Slices whose start is data, so that moving them needs no new plan. The start is an integer
// scalar, and one that puts any of the slice outside the axis fails the step.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

Node dynamic_slice(const Operand& x, int64_t axis, const Node& start, const Size& length);

/// `x` with `update` in place of such a slice. As the update of the variable `x`, it writes the
/// slice alone.
Node dynamic_update_slice(const Operand& x, const Node& update, int64_t axis, const Node& start);

}  // namespace weft
