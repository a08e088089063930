// Nodes whose elements follow from their indices. They take no memory where they can be fused.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

Node full(const Sizes& shape, Number value, DType dtype = DType::f32,
          SourceLocation location = SourceLocation::here());

/// With the shape and dtype of `x`, whose data is not needed.
Node full_like(const Operand& x, Number value);
Node zeros_like(const Operand& x);
Node ones_like(const Operand& x);

/// The i64 values from `start` up to `stop`, which is left out.
Node arange(const Size& stop, SourceLocation location = SourceLocation::here());
Node arange(const Size& start, const Size& stop, int64_t step = 1,
            SourceLocation location = SourceLocation::here());

/// Zeroes the last two axes above, or below, a diagonal; positive ones lie above the main one.
Node tril(const Operand& x, const Size& diagonal = 0);
Node triu(const Operand& x, const Size& diagonal = 0);

}  // namespace weft
