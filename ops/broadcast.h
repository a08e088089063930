#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// Repeats `x` to fill `shape`, as a view. `add_axes` are the positions of the result that `x`
/// lacks; without them those are the leading ones, as in NumPy.
Node broadcast_shape(const Operand& x, const Sizes& shape,
                     const std::vector<int64_t>& add_axes = {});

/// Undoes a broadcast from `shape` by summing. Needs no kernel if `x` has that shape already.
Node sum_to_shape(const Operand& x, const Sizes& shape);

/// Repeats the whole of `x` along each of its last axes, as NumPy's `tile`.
Node tile(const Operand& x, const Sizes& repeats);

}  // namespace weft
