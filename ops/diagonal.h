#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// The identity matrix.
Node eye(const Size& n, DType dtype = DType::f32, SourceLocation location = SourceLocation::here());

/// A diagonal of the last two axes, as a view. Positive offsets lie above the main one.
Node diagonal(const Operand& x, int64_t offset = 0);

}  // namespace weft
