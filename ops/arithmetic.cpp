#include <weft/graph/compute_context.h>
#include <weft/graph/node_data.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/interval_arithmetic.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>

#include <algorithm>

namespace weft {

using namespace detail;

namespace {

constexpr auto kSame = ElementwiseRule::Signature::same;

/// An integer divisor, which fails the step where it is 0.
class NonZero final : public Op {
 public:
  std::string name() const override { return "NonZero"; }

  TensorType infer_shape(const ShapeContext& context) const override { return context.type(0); }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    return context.map(context.checked(x, Expr(x) != 0, "integer division by zero"));
  }
};

Node division(const ElementwiseRule& rule, const NodeOrNumber& a, const NodeOrNumber& b) {
  return call(rule.function, a.location, [&] {
    const std::vector operands{a, b};
    if (!is_integer(common_dtype(operands))) return elementwise(rule, operands);
    const Nodes nodes = to_nodes(operands);
    const TensorType& divisor = type_of(nodes[1]);
    const auto may_be_zero = [](const Interval& value) { return value.contains(0); };
    const bool is_safe = !is_integer(divisor.dtype) ||
                         (divisor.values && std::ranges::none_of(*divisor.values, may_be_zero));
    return elementwise(
        rule, {nodes[0], is_safe ? nodes[1] : make_node(std::make_shared<NonZero>(), {nodes[1]})});
  });
}

Nodes gradient_of_extreme(const GradientContext& c) {
  const Node share = where(c.input(0) == c.input(1), c.grad() * 0.5, c.grad());
  const auto chosen = [&](const Node& x) { return x == c.output() || isnan(x); };
  return {where(chosen(c.input(0)), share, 0), where(chosen(c.input(1)), share, 0)};
}

}  // namespace

Node operator-(const Operand& x) {
  // Subtraction carries the bounds of sizes.
  if (x.has_value() && x.dtype() == DType::i64) return NodeOrNumber(0, x.location) - x;
  const auto gradient = [](const GradientContext& c) { return Nodes{-c.grad()}; };
  return elementwise({.function = "negate",
                      .dtypes = DTypes::numbers,
                      .value = primitive<ScalarFn::negate>,
                      .gradient = gradient,
                      .gradient_is_exact = true},
                     x);
}

Node operator+(const NodeOrNumber& a, const NodeOrNumber& b) {
  const auto gradient = [](const GradientContext& c) { return Nodes{c.grad(), c.grad()}; };
  return elementwise({.function = "add",
                      .dtypes = DTypes::numbers,
                      .value = primitive<ScalarFn::add>,
                      .gradient = gradient,
                      .bounds = interval::add,
                      .gradient_is_exact = true},
                     {a, b});
}

Node operator-(const NodeOrNumber& a, const NodeOrNumber& b) {
  const auto gradient = [](const GradientContext& c) { return Nodes{c.grad(), -c.grad()}; };
  return elementwise({.function = "subtract",
                      .dtypes = DTypes::numbers,
                      .value = primitive<ScalarFn::subtract>,
                      .gradient = gradient,
                      .bounds = interval::subtract,
                      .gradient_is_exact = true},
                     {a, b});
}

Node operator*(const NodeOrNumber& a, const NodeOrNumber& b) {
  const auto gradient = [](const GradientContext& c) {
    return Nodes{chain(c.grad(), c.input(1)), chain(c.grad(), c.input(0))};
  };
  return elementwise({.function = "multiply",
                      .dtypes = DTypes::numbers,
                      .value = primitive<ScalarFn::multiply>,
                      .gradient = gradient,
                      .bounds = interval::multiply,
                      .is_product = true},
                     {a, b});
}

Node operator/(const NodeOrNumber& a, const NodeOrNumber& b) {
  const auto gradient = [](const GradientContext& c) {
    const Node scaled = chain(c.grad(), 1 / c.input(1));
    return Nodes{scaled, chain(scaled, -c.output())};
  };
  return division(
      {"divide", DTypes::numbers, primitive<ScalarFn::divide>, gradient, kSame, interval::divide},
      a, b);
}

Node operator%(const NodeOrNumber& a, const NodeOrNumber& b) {
  const auto gradient = [](const GradientContext& c) {
    const Node quotient = floor((c.input(0) - c.output()) / c.input(1) + 0.5);
    return Nodes{c.grad(), chain(c.grad(), -quotient)};
  };
  return division({"remainder", DTypes::numbers, primitive<ScalarFn::remainder>, gradient, kSame,
                   interval::remainder},
                  a, b);
}

Node abs(const Operand& x) {
  const auto gradient = [](const GradientContext& c) {
    return Nodes{absorb(c.grad(), sign(c.input(0)))};
  };
  return elementwise({"abs", DTypes::numbers, primitive<ScalarFn::abs>, gradient}, x);
}

Node sign(const Operand& x) {
  return elementwise({"sign", DTypes::numbers, primitive<ScalarFn::sign>}, x);
}

Node square(const Operand& x) {
  const auto value = [](const Exprs& a) { return a[0] * a[0]; };
  const auto gradient = [](const GradientContext& c) {
    return Nodes{chain(c.grad(), 2 * c.input(0))};
  };
  return elementwise({"square", DTypes::numbers, value, gradient}, x);
}

Node minimum(const NodeOrNumber& a, const NodeOrNumber& b) {
  return elementwise({"minimum", DTypes::all, primitive<ScalarFn::minimum>, gradient_of_extreme,
                      kSame, interval::minimum},
                     {a, b});
}

Node maximum(const NodeOrNumber& a, const NodeOrNumber& b) {
  return elementwise({"maximum", DTypes::all, primitive<ScalarFn::maximum>, gradient_of_extreme,
                      kSame, interval::maximum},
                     {a, b});
}

Node clip(const Operand& x, const NodeOrNumber& low, const NodeOrNumber& high) {
  if (std::holds_alternative<Node>(low.value) || std::holds_alternative<Node>(high.value)) {
    return call("clip", x.location, [&] { return minimum(maximum(x, low), high); });
  }
  const auto value = [](const Exprs& a) { return minimum(maximum(a[0], a[1]), a[2]); };
  const auto gradient = [](const GradientContext& c) {
    return Nodes{where(c.input(0) > c.input(1) && c.input(0) < c.input(2), c.grad(), 0)};
  };
  return elementwise({"clip", DTypes::numbers, value, gradient}, {{x, x.location}, low, high});
}

}  // namespace weft
