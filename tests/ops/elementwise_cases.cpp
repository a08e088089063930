#include <numbers>

#include "ops/op_table.h"

namespace weft {

OpCases elementwise_cases() {
  const OpInput any{{3, 11}};
  const OpInput above_zero = positive({3, 11});
  const std::vector<OpInput> two{{{2, 1, 3}}, {{4, 1}}};
  const std::vector<OpInput> two_positive{positive({2, 1, 3}), positive({4, 1})};
  const std::vector<OpInput> two_integers{integers({5, 6}, -3, 4), integers({6}, -3, 4)};
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  const double tanh_scale = std::sqrt(2 / std::numbers::pi);
  return {
      {"negate", {any}, BUILD(-x[0]), EACH(-x[0])},
      {"add", two, BUILD(x[0] + x[1]), EACH(x[0] + x[1])},
      {"add_scalar_node", {any, {{}}}, BUILD(x[0] + x[1]), EACH(x[0] + x[1])},
      {"add_two_scalars", {{{}}, {{}}}, BUILD(x[0] + x[1]), EACH(x[0] + x[1])},
      {"add_empty", {{{0, 3}}, {{3}}}, BUILD(x[0] + x[1]), EACH(x[0] + x[1])},
      {"subtract", two, BUILD(x[0] - x[1]), EACH(x[0] - x[1])},
      {"subtract_from_number", {any}, BUILD(3 - x[0]), EACH(3 - x[0])},
      {"multiply", two, BUILD(x[0] * x[1]), EACH(x[0] * x[1])},
      {"multiply_by_itself", {any}, BUILD(x[0] * x[0]), EACH(x[0] * x[0])},
      {"divide", two_positive, BUILD(x[0] / x[1]), EACH(x[0] / x[1])},
      {"remainder",
       {{{2, 3}}, positive({3})},
       BUILD(x[0] % x[1]),
       EACH(x[0] - std::floor(x[0] / x[1]) * x[1])},
      {"integer_arithmetic", two_integers, BUILD(abs(x[0] * x[1] - 2) + sign(-x[1])),
       EACH(std::abs(x[0] * x[1] - 2) + (x[1] < 0) - (x[1] > 0))},
      {"integer_divide", two_integers, BUILD(x[0] / (2 * x[1] + 1)),
       EACH(std::floor(x[0] / (2 * x[1] + 1)))},
      {"integer_remainder", two_integers, BUILD(x[0] % (2 * x[1] + 1)),
       EACH(x[0] - std::floor(x[0] / (2 * x[1] + 1)) * (2 * x[1] + 1))},
      {"abs", {any}, BUILD(abs(x[0])), EACH(std::abs(x[0]))},
      {"sign", {any}, BUILD(sign(x[0])), EACH(x[0] > 0 ? 1 : -1)},
      {"square", {any}, BUILD(square(x[0])), EACH(x[0] * x[0])},
      {"minimum", two, BUILD(minimum(x[0], x[1])), EACH(std::min(x[0], x[1]))},
      {"maximum", two, BUILD(maximum(x[0], x[1])), EACH(std::max(x[0], x[1]))},
      {"clip",
       {any, {{11}, -1, 0.5}, {{3, 1}, 0, 1}},
       BUILD(clip(x[0], x[1], x[2])),
       EACH(std::min(std::max(x[0], x[1]), x[2]))},
      {"clip_to_numbers", {any}, BUILD(clip(x[0], -1, 0.5)), EACH(std::clamp(x[0], -1.0, 0.5))},
      {"equal", two_integers, BUILD(x[0] == x[1]), EACH(x[0] == x[1])},
      {"not_equal", two_integers, BUILD(x[0] != x[1]), EACH(x[0] != x[1])},
      {"less", two_integers, BUILD(x[0] < x[1]), EACH(x[0] < x[1])},
      {"less_equal", two_integers, BUILD(x[0] <= x[1]), EACH(x[0] <= x[1])},
      {"greater", two, BUILD(x[0] > x[1]), EACH(x[0] > x[1])},
      {"greater_equal", two_integers, BUILD(x[0] >= x[1]), EACH(x[0] >= x[1])},
      {"logic", two, BUILD((x[0] > 0 && !(x[1] > 0)) || x[0] < -1),
       EACH((x[0] > 0 && x[1] <= 0) || x[0] < -1)},
      {"where",
       {integers({4, 3}, 0, 2, DType::boolean), {{2, 1, 3}}, {{4, 1}}},
       BUILD(where(x[0], x[1], x[2])),
       EACH(x[0] != 0 ? x[1] : x[2])},
      {"cast_to_f64", {any}, BUILD(cast(x[0], DType::f64)), EACH(x[0])},
      {"cast_to_i32", {any}, BUILD(cast(x[0], DType::i32)), EACH(std::trunc(x[0]))},
      {"exp", {any}, BUILD(exp(x[0])), EACH(std::exp(x[0]))},
      {"expm1", {any}, BUILD(expm1(x[0])), EACH(std::expm1(x[0]))},
      {"log", {above_zero}, BUILD(log(x[0])), EACH(std::log(x[0]))},
      {"log1p", {above_zero}, BUILD(log1p(x[0])), EACH(std::log1p(x[0]))},
      {"sqrt", {above_zero}, BUILD(sqrt(x[0])), EACH(std::sqrt(x[0]))},
      {"rsqrt", {above_zero}, BUILD(rsqrt(x[0])), EACH(1 / std::sqrt(x[0]))},
      {"pow", two_positive, BUILD(pow(x[0], x[1])), EACH(std::pow(x[0], x[1]))},
      {"pow_cube", {any}, BUILD(pow(x[0], 3)), EACH(x[0] * x[0] * x[0])},
      {"pow_of_number", {any}, BUILD(pow(2, x[0])), EACH(std::exp2(x[0]))},
      {"sin", {any}, BUILD(sin(x[0])), EACH(std::sin(x[0]))},
      {"cos", {any}, BUILD(cos(x[0])), EACH(std::cos(x[0]))},
      {"tanh", {any}, BUILD(tanh(x[0])), EACH(std::tanh(x[0]))},
      {"erf", {any}, BUILD(erf(x[0])), EACH(std::erf(x[0]))},
      {"floor", {any}, BUILD(floor(x[0])), EACH(std::floor(x[0]))},
      {"ceil", {any}, BUILD(ceil(x[0])), EACH(std::ceil(x[0]))},
      {"relu", {any}, BUILD(relu(x[0])), EACH(std::max(x[0], 0.0))},
      {"leaky_relu", {any}, BUILD(leaky_relu(x[0], 0.2)), EACH(x[0] > 0 ? x[0] : 0.2 * x[0])},
      {"sigmoid", {any}, BUILD(sigmoid(x[0])), EACH(logistic(x[0]))},
      {"softplus", {any}, BUILD(softplus(x[0])), EACH(std::log1p(std::exp(x[0])))},
      {"silu", {any}, BUILD(silu(x[0])), EACH(x[0] * logistic(x[0]))},
      {"gelu", {any}, BUILD(gelu(x[0])), EACH(x[0] * std::erfc(-x[0] / std::sqrt(2)) / 2)},
      {"gelu_tanh",
       {any},
       BUILD(gelu(x[0], {.approximate = true})),
       EACH(x[0] * (1 + std::tanh(tanh_scale * (x[0] + 0.044715 * std::pow(x[0], 3)))) / 2)},
  };
}

}  // namespace weft
