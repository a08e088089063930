// Elementwise, with NumPy's broadcasting. Operands share one dtype, and integers wrap around.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

Node operator-(const Operand& x);
Node operator+(const NodeOrNumber& a, const NodeOrNumber& b);
Node operator-(const NodeOrNumber& a, const NodeOrNumber& b);
Node operator*(const NodeOrNumber& a, const NodeOrNumber& b);
/// Integers divide as with NumPy's `//`, rounding down, and dividing them by zero fails the step.
Node operator/(const NodeOrNumber& a, const NodeOrNumber& b);
/// Has the sign of `b`, as in NumPy.
Node operator%(const NodeOrNumber& a, const NodeOrNumber& b);

// These point the handle at a new node; the old one is unchanged.
inline Node& operator+=(Node& a, const NodeOrNumber& b) {
  return a = NodeOrNumber(a, b.location) + b;
}
inline Node& operator-=(Node& a, const NodeOrNumber& b) {
  return a = NodeOrNumber(a, b.location) - b;
}
inline Node& operator*=(Node& a, const NodeOrNumber& b) {
  return a = NodeOrNumber(a, b.location) * b;
}
inline Node& operator/=(Node& a, const NodeOrNumber& b) {
  return a = NodeOrNumber(a, b.location) / b;
}

Node abs(const Operand& x);
Node sign(const Operand& x);
Node square(const Operand& x);

/// NaN if either is. Equal operands share the gradient.
Node minimum(const NodeOrNumber& a, const NodeOrNumber& b);
Node maximum(const NodeOrNumber& a, const NodeOrNumber& b);
/// As in PyTorch, the gradient at a bound is 0 if both bounds are numbers, and else shared.
Node clip(const Operand& x, const NodeOrNumber& low, const NodeOrNumber& high);

}  // namespace weft
