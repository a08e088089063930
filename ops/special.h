// Elementwise special functions of floats, with SciPy's values. `erf` is in math.h.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// `1 - erf(x)`, without the loss of digits.
Node erfc(const Operand& x);
Node erfinv(const Operand& x);

/// The logarithm of the gamma function's magnitude.
Node lgamma(const Operand& x);
/// Its first derivative.
Node digamma(const Operand& x);
/// The `n`-th derivative of `digamma`, for `n` from 0 to 100.
Node polygamma(int64_t n, const Operand& x);

}  // namespace weft
