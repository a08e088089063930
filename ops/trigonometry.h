// Elementwise functions of floats, with NumPy's values. `sin`, `cos` and `tanh` are in math.h.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

Node tan(const Operand& x);
Node asin(const Operand& x);
Node acos(const Operand& x);
Node atan(const Operand& x);
Node sinh(const Operand& x);
Node cosh(const Operand& x);
Node asinh(const Operand& x);
Node acosh(const Operand& x);
Node atanh(const Operand& x);

// The angle and the length of the point (x, y). At (0, 0) their gradients are 0.
Node atan2(const NodeOrNumber& y, const NodeOrNumber& x);
Node hypot(const NodeOrNumber& x, const NodeOrNumber& y);

}  // namespace weft
