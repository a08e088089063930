#include <weft/ops/activations.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>

#include <numbers>

namespace weft {

using namespace detail;

namespace {

constexpr double kInverseSqrt2 = 1 / std::numbers::sqrt2;
constexpr double kNormalDensityAtZero = std::numbers::inv_sqrtpi * kInverseSqrt2;

// (1 + tanh(u)) / 2 is sigmoid(2u), and for GELU 2u = x * (kGeluLinear + kGeluCubic * x^2).
constexpr double kGeluLinear = 4 * kNormalDensityAtZero;
constexpr double kGeluCubic = kGeluLinear * 0.044715;

Node exact_gelu(const Operand& x) {
  const auto value = [](const Exprs& a) {
    return 0.5 * a[0] * (1 + Expr::apply(ScalarFn::erf, {a[0] * kInverseSqrt2}));
  };
  return unary("gelu", x, value, [](const Node& a, const Node&) {
    return 0.5 * (1 + erf(a * kInverseSqrt2)) + a * kNormalDensityAtZero * exp(-0.5 * square(a));
  });
}

Node approximate_gelu(const Operand& x) {
  const auto value = [](const Exprs& a) {
    return a[0] / (1 + exp(a[0] * (-kGeluLinear - kGeluCubic * (a[0] * a[0]))));
  };
  return unary("gelu", x, value, [](const Node& a, const Node&) {
    const Node squared = square(a);
    const Node gate = sigmoid(a * (kGeluLinear + kGeluCubic * squared));
    return gate + chain(gate * (1 - gate), a * (kGeluLinear + 3 * kGeluCubic * squared));
  });
}

}  // namespace

Node relu(const Operand& x) {
  const auto value = [](const Exprs& a) { return maximum(a[0], 0); };
  // From the output, so that the input need not be kept.
  const auto gradient = [](const GradientContext& c) {
    return Nodes{absorb(c.grad(), sign(c.output()))};
  };
  return elementwise({"relu", DTypes::numbers, value, gradient}, x);
}

Node leaky_relu(const Operand& x, double negative_slope) {
  return call("leaky_relu", x.location, [&] {
    require_dtype(x.dtype(), DTypes::floats);
    return in_arithmetic_dtype(x,
                               [&](const Node& a) { return where(a > 0, a, a * negative_slope); });
  });
}

Node sigmoid(const Operand& x) {
  const auto value = [](const Exprs& a) { return 1 / (1 + exp(-a[0])); };
  return unary("sigmoid", x, value, [](const Node&, const Node& y) { return y * (1 - y); });
}

Node softplus(const Operand& x) {
  const auto value = [](const Exprs& a) {
    return maximum(a[0], 0) + Expr::apply(ScalarFn::log1p, {exp(-abs(a[0]))});
  };
  return unary("softplus", x, value, [](const Node& a, const Node&) { return sigmoid(a); });
}

Node silu(const Operand& x) {
  const auto value = [](const Exprs& a) { return a[0] / (1 + exp(-a[0])); };
  return unary("silu", x, value, [](const Node& a, const Node&) {
    const Node gate = sigmoid(a);
    return gate * (1 + a * (1 - gate));
  });
}

Node gelu(const Operand& x, const GeluOptions& options) {
  return options.approximate ? approximate_gelu(x) : exact_gelu(x);
}

}  // namespace weft
