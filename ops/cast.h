#pragma once

#include <weft/graph/node.h>

namespace weft {

/// Floats round to nearest even. On their way to an integer they drop the fraction and saturate,
/// and NaN becomes 0. Integers wrap around, and whatever is not 0 is true.
Node cast(const Operand& x, DType dtype);

namespace detail {

/// `body(x)`, with a half type widened before it and narrowed after it.
template <class Body>
Node in_arithmetic_dtype(const Node& x, const Body& body) {
  return cast(body(cast(x, arithmetic_dtype(x.dtype()))), x.dtype());
}

}  // namespace detail
}  // namespace weft
