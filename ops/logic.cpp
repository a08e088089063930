#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/logic.h>

#include <limits>

namespace weft {

using namespace detail;

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

ElementwiseRule test(const char* function, DTypes dtypes, Expr (*value)(const Exprs&)) {
  return {function, dtypes, value, nullptr, ElementwiseRule::Signature::compare};
}

}  // namespace

Node operator==(const NodeOrNumber& a, const NodeOrNumber& b) {
  return elementwise(test("equal", DTypes::all, primitive<ScalarFn::equal>), {a, b});
}

Node operator!=(const NodeOrNumber& a, const NodeOrNumber& b) {
  return elementwise(test("not_equal", DTypes::all, primitive<ScalarFn::not_equal>), {a, b});
}

Node operator<(const NodeOrNumber& a, const NodeOrNumber& b) {
  return elementwise(test("less", DTypes::all, primitive<ScalarFn::less>), {a, b});
}

Node operator<=(const NodeOrNumber& a, const NodeOrNumber& b) {
  return elementwise(test("less_equal", DTypes::all, primitive<ScalarFn::less_equal>), {a, b});
}

Node operator>(const NodeOrNumber& a, const NodeOrNumber& b) {
  const auto value = [](const Exprs& x) { return x[0] > x[1]; };
  return elementwise(test("greater", DTypes::all, value), {a, b});
}

Node operator>=(const NodeOrNumber& a, const NodeOrNumber& b) {
  const auto value = [](const Exprs& x) { return x[0] >= x[1]; };
  return elementwise(test("greater_equal", DTypes::all, value), {a, b});
}

Node isnan(const Operand& x) {
  const auto value = [](const Exprs& a) { return a[0] != a[0]; };
  return elementwise(test("isnan", DTypes::all, value), x);
}

Node isinf(const Operand& x) {
  const auto value = [](const Exprs& a) { return abs(a[0]) == kInfinity; };
  return elementwise(test("isinf", DTypes::floats, value), x);
}

Node isfinite(const Operand& x) {
  const auto value = [](const Exprs& a) { return abs(a[0]) < kInfinity; };
  return elementwise(test("isfinite", DTypes::floats, value), x);
}

Node operator!(const Operand& x) {
  const auto value = [](const Exprs& a) { return a[0] == 0; };
  return elementwise(test("logical_not", DTypes::booleans, value), x);
}

Node operator&&(const NodeOrNumber& a, const NodeOrNumber& b) {
  return elementwise(test("logical_and", DTypes::booleans, primitive<ScalarFn::minimum>), {a, b});
}

Node operator||(const NodeOrNumber& a, const NodeOrNumber& b) {
  return elementwise(test("logical_or", DTypes::booleans, primitive<ScalarFn::maximum>), {a, b});
}

Node where(const Operand& condition, const NodeOrNumber& a, const NodeOrNumber& b) {
  const auto gradient = [](const GradientContext& c) {
    return Nodes{{}, where(c.input(0), c.grad(), 0), where(c.input(0), 0, c.grad())};
  };
  return elementwise({.function = "where",
                      .dtypes = DTypes::all,
                      .value = primitive<ScalarFn::select>,
                      .gradient = gradient,
                      .signature = ElementwiseRule::Signature::select,
                      .gradient_is_exact = true},
                     {{condition, condition.location}, a, b});
}

}  // namespace weft
