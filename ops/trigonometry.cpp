#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/trigonometry.h>

namespace weft {

using namespace detail;

namespace {

// Keeps its digits near 1 and -1, where `1 - x * x` loses them.
Node one_less_square(const Node& x) { return (1 - x) * (1 + x); }

// `x / length`, and 0 at the origin.
Node per_length(const Node& x, const Node& length) {
  return where(length == 0, 0, x / where(length == 0, 1, length));
}

// One coordinate of the point's direction, also where that coordinate is infinite.
Node direction_along(const Node& coordinate, const Node& length) {
  return where(isinf(coordinate), sign(coordinate), per_length(coordinate, length));
}

}  // namespace

Node tan(const Operand& x) {
  return unary("tan", x, primitive<ScalarFn::tan>,
               [](const Node&, const Node& y) { return 1 + square(y); });
}

Node asin(const Operand& x) {
  return unary("asin", x, primitive<ScalarFn::asin>,
               [](const Node& a, const Node&) { return rsqrt(one_less_square(a)); });
}

Node acos(const Operand& x) {
  return unary("acos", x, primitive<ScalarFn::acos>,
               [](const Node& a, const Node&) { return -rsqrt(one_less_square(a)); });
}

Node atan(const Operand& x) {
  return unary("atan", x, primitive<ScalarFn::atan>,
               [](const Node& a, const Node&) { return 1 / (1 + square(a)); });
}

Node sinh(const Operand& x) {
  return unary("sinh", x, primitive<ScalarFn::sinh>,
               [](const Node& a, const Node&) { return cosh(a); });
}

Node cosh(const Operand& x) {
  return unary("cosh", x, primitive<ScalarFn::cosh>,
               [](const Node& a, const Node&) { return sinh(a); });
}

Node asinh(const Operand& x) {
  return unary("asinh", x, primitive<ScalarFn::asinh>,
               [](const Node& a, const Node&) { return 1 / hypot(a, 1); });
}

Node acosh(const Operand& x) {
  return unary("acosh", x, primitive<ScalarFn::acosh>,
               [](const Node& a, const Node&) { return rsqrt(a - 1) * rsqrt(a + 1); });
}

Node atanh(const Operand& x) {
  return unary("atanh", x, primitive<ScalarFn::atanh>,
               [](const Node& a, const Node&) { return 1 / one_less_square(a); });
}

Node atan2(const NodeOrNumber& y, const NodeOrNumber& x) {
  const auto gradient = [](const GradientContext& c) {
    const Node length = hypot(c.input(0), c.input(1));
    const auto slope = [&](const Node& other) {
      return per_length(direction_along(other, length), length);
    };
    return Nodes{chain(c.grad(), slope(c.input(1))), chain(c.grad(), -slope(c.input(0)))};
  };
  return elementwise({"atan2", DTypes::floats, primitive<ScalarFn::atan2>, gradient}, {y, x});
}

Node hypot(const NodeOrNumber& x, const NodeOrNumber& y) {
  const auto gradient = [](const GradientContext& c) {
    return Nodes{chain(c.grad(), direction_along(c.input(0), c.output())),
                 chain(c.grad(), direction_along(c.input(1), c.output()))};
  };
  return elementwise({"hypot", DTypes::floats, primitive<ScalarFn::hypot>, gradient}, {x, y});
}

}  // namespace weft
