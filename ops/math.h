// Elementwise functions of floats.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

Node exp(const Operand& x);
Node expm1(const Operand& x);
Node log(const Operand& x);
Node log1p(const Operand& x);
Node log2(const Operand& x);
/// `log(exp(a) + exp(b))`, without overflow.
Node logaddexp(const NodeOrNumber& a, const NodeOrNumber& b);
Node sqrt(const Operand& x);
Node rsqrt(const Operand& x);
Node pow(const NodeOrNumber& base, const NodeOrNumber& exponent);
Node sin(const Operand& x);
Node cos(const Operand& x);
Node tanh(const Operand& x);
Node erf(const Operand& x);
Node floor(const Operand& x);
Node ceil(const Operand& x);
/// Halves go to the even neighbour.
Node round(const Operand& x);

}  // namespace weft
