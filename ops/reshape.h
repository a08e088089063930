// Ops that change the shape and keep the elements in row-major order. They move no data unless
// strides cannot express the result.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// One size may be -1, which stands for what is left.
Node reshape(const Operand& x, const Sizes& shape);

/// Joins the axes from `first` to `last`, both included.
Node flatten(const Operand& x, int64_t first = 0, int64_t last = -1);

/// Splits one axis. One size may be -1.
Node unflatten(const Operand& x, int64_t axis, const Sizes& dims);

/// Removes every axis of length 1, or the given ones, which must have that length.
Node squeeze(const Operand& x);
Node squeeze(const Operand& x, const Axes& axes);

/// Inserts axes of length 1 at these positions of the result.
Node expand_dims(const Operand& x, const Axes& axes);

}  // namespace weft
