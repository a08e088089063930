#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// Python's `x[start:stop:step]` along one axis, as a view: negative positions count from the end,
/// and those beyond either end are clamped.
Node slice(const Operand& x, int64_t axis, const Size& start, const Size& stop, int64_t step = 1);

/// Reverses one axis, as a view.
Node flip(const Operand& x, int64_t axis);

}  // namespace weft
