// Comparisons, which give booleans, and the ops that take booleans.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

Node operator==(const NodeOrNumber& a, const NodeOrNumber& b);
Node operator!=(const NodeOrNumber& a, const NodeOrNumber& b);
Node operator<(const NodeOrNumber& a, const NodeOrNumber& b);
Node operator<=(const NodeOrNumber& a, const NodeOrNumber& b);
Node operator>(const NodeOrNumber& a, const NodeOrNumber& b);
Node operator>=(const NodeOrNumber& a, const NodeOrNumber& b);

Node isnan(const Operand& x);
Node isinf(const Operand& x);
Node isfinite(const Operand& x);

Node operator!(const Operand& x);
Node operator&&(const NodeOrNumber& a, const NodeOrNumber& b);
Node operator||(const NodeOrNumber& a, const NodeOrNumber& b);

/// `a` where the condition holds, else `b`. Two numbers give f32 if either is a fraction type.
Node where(const Operand& condition, const NodeOrNumber& a, const NodeOrNumber& b);

}  // namespace weft
