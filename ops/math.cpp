#include <weft/ops/activations.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>

#include <numbers>

namespace weft {

using namespace detail;

namespace {

// Beyond the last odd float every exponent is even, and so is the rounded `b - 1`.
Node power_less_one(const Node& a, const Node& b) {
  const double last_odd = (a.dtype() == DType::f64 ? 0x1p53 : 0x1p24) - 1;
  const Node one = ones_like(b);
  const Node lost_sign =
      where(abs(b - 1) > last_odd && abs(b) > last_odd, where(a < 0, -one, one), one);
  return lost_sign * pow(a, b - 1);
}

}  // namespace

Node exp(const Operand& x) {
  return unary("exp", x, primitive<ScalarFn::exp>, [](const Node&, const Node& y) { return y; });
}

Node expm1(const Operand& x) {
  return unary("expm1", x, primitive<ScalarFn::expm1>,
               [](const Node& a, const Node&) { return exp(a); });
}

Node log(const Operand& x) {
  return unary("log", x, primitive<ScalarFn::log>,
               [](const Node& a, const Node&) { return 1 / a; });
}

Node log1p(const Operand& x) {
  return unary("log1p", x, primitive<ScalarFn::log1p>,
               [](const Node& a, const Node&) { return 1 / (1 + a); });
}

Node log2(const Operand& x) {
  return unary("log2", x, primitive<ScalarFn::log2>,
               [](const Node& a, const Node&) { return std::numbers::log2e / a; });
}

// Equal infinities have no difference to take.
Node logaddexp(const NodeOrNumber& a, const NodeOrNumber& b) {
  const auto value = [](const Exprs& x) {
    const Expr gap = where(x[0] == x[1], 0, abs(x[0] - x[1]));
    return maximum(x[0], x[1]) + Expr::apply(ScalarFn::log1p, {exp(-gap)});
  };
  const auto gradient = [](const GradientContext& c) {
    const Node lead =
        where(isinf(c.input(0)) && c.input(0) == c.input(1), 0, c.input(0) - c.input(1));
    return Nodes{chain(c.grad(), sigmoid(lead)), chain(c.grad(), sigmoid(-lead))};
  };
  return elementwise({"logaddexp", DTypes::floats, value, gradient}, {a, b});
}

Node sqrt(const Operand& x) {
  return unary("sqrt", x, primitive<ScalarFn::sqrt>,
               [](const Node&, const Node& y) { return 0.5 / y; });
}

Node rsqrt(const Operand& x) {
  const auto value = [](const Exprs& a) { return 1 / sqrt(a[0]); };
  return unary("rsqrt", x, value, [](const Node&, const Node& y) { return -0.5 * y * y * y; });
}

Node pow(const NodeOrNumber& base, const NodeOrNumber& exponent) {
  // With the factor first, an exponent of 0 ends the series of derivatives at a base of 0, and a
  // power of 0 absorbs log(0).
  const auto gradient = [](const GradientContext& c) {
    const Node& a = c.input(0);
    const Node& b = c.input(1);
    return Nodes{chain(c.grad(), chain(b, power_less_one(a, b))),
                 chain(c.grad(), chain(c.output(), log(where(a == 0 && b >= 0, 1, a))))};
  };
  return elementwise({"pow", DTypes::floats, primitive<ScalarFn::pow>, gradient}, {base, exponent});
}

Node sin(const Operand& x) {
  return unary("sin", x, primitive<ScalarFn::sin>,
               [](const Node& a, const Node&) { return cos(a); });
}

Node cos(const Operand& x) {
  return unary("cos", x, primitive<ScalarFn::cos>,
               [](const Node& a, const Node&) { return -sin(a); });
}

Node tanh(const Operand& x) {
  return unary("tanh", x, primitive<ScalarFn::tanh>,
               [](const Node&, const Node& y) { return 1 - square(y); });
}

Node erf(const Operand& x) {
  return unary("erf", x, primitive<ScalarFn::erf>, [](const Node& a, const Node&) {
    return 2 * std::numbers::inv_sqrtpi * exp(-square(saturated(a)));
  });
}

Node floor(const Operand& x) {
  return elementwise({"floor", DTypes::floats, primitive<ScalarFn::floor>}, x);
}

Node ceil(const Operand& x) {
  const auto value = [](const Exprs& a) { return -Expr::apply(ScalarFn::floor, {-a[0]}); };
  return elementwise({"ceil", DTypes::floats, value}, x);
}

Node round(const Operand& x) {
  return elementwise({"round", DTypes::floats, primitive<ScalarFn::round>}, x);
}

}  // namespace weft
