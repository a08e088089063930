// Elementwise functions of floats.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

Node exp(const Operand& x);
Node expm1(const Operand& x);
Node log(const Operand& x);
Node log1p(const Operand& x);
Node sqrt(const Operand& x);
Node rsqrt(const Operand& x);
Node pow(const NodeOrNumber& base, const NodeOrNumber& exponent);
Node sin(const Operand& x);
Node cos(const Operand& x);
Node tanh(const Operand& x);
Node erf(const Operand& x);
Node floor(const Operand& x);
Node ceil(const Operand& x);

}  // namespace weft
