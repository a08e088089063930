#include <weft/graph/activation_terms.h>
#include <weft/ops/activations.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>

#include <numbers>

namespace weft {

using namespace detail;

namespace {

// The textbook forms, which other programs recognise.
template <Node (*Gate)(const Node&)>
Description as_gated(const Node& x) {
  return described::As{in_arithmetic_dtype(x, [](const Node& a) { return a * Gate(a); })};
}

Node normal_gate(const Node& x) { return 0.5 * (1 + erf(x * kInverseSqrt2)); }
Node tanh_gate(const Node& x) {
  return 0.5 * (1 + tanh(kGeluLinear / 2 * (x + 0.044715 * (x * x * x))));
}
Node sigmoid_gate(const Node& x) { return sigmoid(x); }

Node exact_gelu(const Operand& x) {
  const auto value = [](const Exprs& a) {
    const Expr gate = 0.5 * (1 + Expr::apply(ScalarFn::erf, {a[0] * kInverseSqrt2}));
    return Expr::apply(ScalarFn::chain, {gate, a[0]});
  };
  const auto derivative = [](const Node& input, const Node&) {
    const Node a = saturated(input);
    return normal_gate(a) + a * kNormalDensityAtZero * exp(-0.5 * square(a));
  };
  return unary("gelu", x, value, derivative, as_gated<normal_gate>);
}

Node approximate_gelu(const Operand& x) {
  const auto value = [](const Exprs& a) { return tanh_gelu_of(a[0]); };
  const auto derivative = [](const Node& input, const Node&) {
    const Node a = saturated(input);
    const Node squared = square(a);
    const Node gate = sigmoid(a * (kGeluLinear + kGeluCubic * squared));
    return gate + chain(gate * (1 - gate), a * (kGeluLinear + 3 * kGeluCubic * squared));
  };
  return unary("gelu", x, value, derivative, as_gated<tanh_gate>);
}

}  // namespace

Node relu(const Operand& x) {
  const auto value = [](const Exprs& a) { return relu_of(a[0]); };
  // From the output, so that the input need not be kept.
  const auto gradient = [](const GradientContext& c) {
    return Nodes{absorb(c.grad(), sign(c.output()))};
  };
  return elementwise({.function = "relu",
                      .dtypes = DTypes::numbers,
                      .value = value,
                      .gradient = gradient,
                      .gradient_is_exact = true,
                      .describe = [](const Node&) -> Description { return described::Relu{}; }},
                     x);
}

Node leaky_relu(const Operand& x, double negative_slope) {
  return call("leaky_relu", x.location, [&] {
    require_dtype(x.dtype(), DTypes::floats);
    // A slope of 0 would make NaN of -inf.
    if (negative_slope == 0) return relu(x);
    return in_arithmetic_dtype(x,
                               [&](const Node& a) { return where(a > 0, a, a * negative_slope); });
  });
}

Node sigmoid(const Operand& x) {
  const auto value = [](const Exprs& a) { return 1 / (1 + exp(-a[0])); };
  const auto derivative = [](const Node&, const Node& y) { return y * (1 - y); };
  return unary("sigmoid", x, value, derivative,
               [](const Node&) -> Description { return described::Sigmoid{}; });
}

Node softplus(const Operand& x) {
  const auto value = [](const Exprs& a) {
    return maximum(a[0], 0) + Expr::apply(ScalarFn::log1p, {exp(-abs(a[0]))});
  };
  return unary("softplus", x, value, [](const Node& a, const Node&) { return sigmoid(a); });
}

Node silu(const Operand& x) {
  const auto value = [](const Exprs& a) { return gated(a[0], -a[0]); };
  const auto derivative = [](const Node& input, const Node&) {
    const Node a = saturated(input);
    const Node gate = sigmoid(a);
    return gate * (1 + a * (1 - gate));
  };
  return unary("silu", x, value, derivative, as_gated<sigmoid_gate>);
}

Node gelu(const Operand& x, const GeluOptions& options) {
  return options.approximate ? approximate_gelu(x) : exact_gelu(x);
}

}  // namespace weft
