#include <weft/onnx/format/element_types.h>
#include <weft/onnx/load/ops/common.h>
#include <weft/ops/trigonometry.h>

#include <cfloat>

namespace weft::detail::onnx {
namespace {

template <Node (*Function)(const Operand&)>
Node of_one(Call& c) {
  return Function(c[0]);
}

Node sum_of_two(const NodeOrNumber& a, const NodeOrNumber& b) { return a + b; }

template <Node (*Function)(const NodeOrNumber&, const NodeOrNumber&)>
Node of_all(Call& c) {
  Node result = c[0];
  for (const Node& next : c.inputs_from(1)) result = Function(result, next);
  return result;
}

// Where rounding an integer quotient towards zero differs from rounding it down.
Node rounds_up(const Node& a, const Node& b) { return a % b != 0 && (a < 0) != (b < 0); }

bool has_no_negatives(const Node& x) { return x.dtype() == DType::u8 || bounds_of(x).min >= 0; }

Node quotient(Call& c) {
  const Node& a = c[0];
  const Node& b = c[1];
  if (is_float(a.dtype()) || (has_no_negatives(a) && has_no_negatives(b))) return a / b;
  return a / b + cast(rounds_up(a, b), a.dtype());
}

Node modulo(Call& c) {
  const Node& a = c[0];
  const Node& b = c[1];
  if (!c.flag("fmod")) return a % b;
  if (!is_float(a.dtype())) return a % b - where(rounds_up(a, b), b, 0);
  const Node size = abs(a) % abs(b);
  return where(a < 0, -size, size);
}

// By squaring, which is exact where f64 is not. Beyond the last bit, only 0, 1 and -1 have a power
// that fits.
Node integer_power(const Node& base, const Node& exponent) {
  constexpr int64_t kEnd = 64;
  const Node small = where(exponent < 0 || exponent >= kEnd, kEnd - 2 + exponent % 2, exponent);
  Node result = ones_like(base);
  Node factor = base;
  for (int64_t bit = 1; bit < kEnd; bit *= 2) {
    result = result * where(small / bit % 2 == 1, factor, 1);
    factor = square(factor);
  }
  return where(exponent < 0 && abs(base) != 1, 0, result);
}

Node power(Call& c) {
  const Node& base = c[0];
  const Node& exponent = c[1];
  if (exponent.shape() == Shape{} && only_number(exponent)) {
    const auto value = only_number(exponent)->as<double>();
    if (value == 2) return square(base);
    if (value == 3) return in_arithmetic_dtype(base, [](const Node& x) { return x * x * x; });
  }
  if (base.dtype() == exponent.dtype() && is_float(base.dtype())) return pow(base, exponent);
  if (is_integer(base.dtype()) && is_integer(exponent.dtype()))
    return integer_power(base, as_index(exponent));
  return cast(pow(as_double(base), as_double(exponent)), base.dtype());
}

// Exporters compare each length of a shape with -1.
Node are_equal(Call& c) {
  const Interval a = bounds_of(c[0]);
  const Interval b = bounds_of(c[1]);
  Node equal = c[0] == c[1];
  return equal.shape() == Shape{} && (a.max < b.min || b.max < a.min)
             ? constant(Tensor::full({}, false, DType::boolean))
             : equal;
}

Node chosen(Call& c) {
  Node either = where(c[0], c[1], c[2]);
  const std::optional<Number> condition = only_number(c[0]);
  if (!condition || either.shape() != Shape{}) return either;
  return condition->as<bool>() ? c[1] : c[2];
}

Node clipped(Call& c) {
  const Node& x = c[0];
  if (c.opset() < 11) return clip(x, c.real("min", -FLT_MAX), c.real("max", FLT_MAX));
  if (c.has(1) && c.has(2) && only_number(c[1]) && only_number(c[2]))
    return clip(x, *only_number(c[1]), *only_number(c[2]));
  const Node raised = c.has(1) ? maximum(x, c.scalar(1)) : x;
  return c.has(2) ? minimum(raised, c.scalar(2)) : raised;
}

Node is_infinite(Call& c) {
  const Node has_sign = (c[0] > 0 && c.flag("detect_positive", true)) ||
                        (c[0] < 0 && c.flag("detect_negative", true));
  return isinf(c[0]) && has_sign;
}

// Both attributes are for floats of 8 bits.
Node cast_to(Call& c, DType dtype) {
  c.ignore({"saturate", "round_mode"});
  return cast(c[0], dtype);
}

}  // namespace

OpEntries arithmetic_ops() {
  constexpr Effect kEach = Effect::elementwise;
  return {
      {"Abs", kEach, of_one<abs>},
      {"Acos", kEach, of_one<acos>},
      {"Acosh", kEach, of_one<acosh>},
      {"Add", kEach, [](Call& c) { return c[0] + c[1]; }},
      {"And", kEach, [](Call& c) { return c[0] && c[1]; }},
      {"Asin", kEach, of_one<asin>},
      {"Asinh", kEach, of_one<asinh>},
      {"Atan", kEach, of_one<atan>},
      {"Atanh", kEach, of_one<atanh>},
      {"Cast", kEach,
       [](Call& c) { return cast_to(c, dtype_for_type(c.required<int64_t>("to"))); }},
      {"CastLike", Effect::foldable, [](Call& c) { return cast_to(c, c[1].dtype()); }},
      {"Ceil", kEach, of_one<ceil>},
      {"Clip", kEach, clipped, {1, 2}},
      {"Cos", kEach, of_one<cos>},
      {"Cosh", kEach, of_one<cosh>},
      {"Div", kEach, quotient},
      {"Equal", kEach, are_equal},
      {"Erf", kEach, of_one<erf>},
      {"Exp", kEach, of_one<exp>},
      {"Expm1", kEach, of_one<expm1>},
      {"Floor", kEach, of_one<floor>},
      {"Greater", kEach, [](Call& c) { return c[0] > c[1]; }},
      {"GreaterOrEqual", kEach, [](Call& c) { return c[0] >= c[1]; }},
      {"IsInf", kEach, is_infinite},
      {"IsNaN", kEach, of_one<isnan>},
      {"Less", kEach, [](Call& c) { return c[0] < c[1]; }},
      {"LessOrEqual", kEach, [](Call& c) { return c[0] <= c[1]; }},
      {"Log", kEach, of_one<log>},
      {"Log1p", kEach, of_one<log1p>},
      {"Max", kEach, of_all<maximum>},
      {"Mean", kEach, [](Call& c) { return of_all<sum_of_two>(c) / c.input_count(); }},
      {"Min", kEach, of_all<minimum>},
      {"Mod", kEach, modulo},
      {"Mul", kEach, [](Call& c) { return c[0] * c[1]; }},
      {"Neg", kEach, [](Call& c) { return -c[0]; }},
      {"Not", kEach, [](Call& c) { return !c[0]; }},
      {"Or", kEach, [](Call& c) { return c[0] || c[1]; }},
      {"Pow", kEach, power, {1}},
      {"Reciprocal", kEach, [](Call& c) { return 1 / c[0]; }},
      {"Round", kEach, of_one<round>},
      {"Sign", kEach, of_one<sign>},
      {"Sin", kEach, of_one<sin>},
      {"Sinh", kEach, of_one<sinh>},
      {"Sqrt", kEach, of_one<sqrt>},
      {"Sub", kEach, [](Call& c) { return c[0] - c[1]; }},
      {"Sum", kEach, of_all<sum_of_two>},
      {"Tan", kEach, of_one<tan>},
      {"Tanh", kEach, of_one<tanh>},
      {"Where", kEach, chosen},
      {"Xor", kEach, [](Call& c) { return c[0] != c[1]; }},
  };
}

}  // namespace weft::detail::onnx
