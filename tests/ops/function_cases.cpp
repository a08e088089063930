// The elementwise functions of scientific code. special_functions_test.cpp has their edges.
#include <numbers>

#include "ops/op_table.h"

namespace weft {
namespace {

// The sum of (x + k)^-power over k from 0, with an integral for the far terms.
double series(double x, double power) {
  constexpr int kTerms = 20000;
  const long double far = x + kTerms - 0.5L;
  long double sum = std::pow(far, 1 - power) / (power - 1) - power * std::pow(far, -1 - power) / 24;
  for (int k = kTerms - 1; k >= 0; --k) sum += std::pow(x + k, -power);
  return static_cast<double>(sum);
}

double digamma_by_series(double x) {
  constexpr int kTerms = 20000;
  const long double far = x + kTerms - 0.5L;
  long double sum = std::log(far) + 1 / (24 * far * far);
  for (int k = kTerms - 1; k >= 0; --k) sum -= 1 / (static_cast<long double>(x) + k);
  return static_cast<double>(sum);
}

double erfinv_by_bisection(double y) {
  double x = 0;
  for (double step = 2; step > 1e-17; step /= 2) x += std::erf(x) < y ? step : -step;
  return x;
}

}  // namespace

OpCases function_cases() {
  const OpInput any{{2, 5}};
  const OpInput within_one{{2, 5}, -0.9, 0.9};
  const std::vector<OpInput> two{{{2, 1, 3}}, {{4, 1}}};
  return {
      {"tan", {within_one}, BUILD(tan(x[0])), EACH(std::tan(x[0]))},
      {"asin", {within_one}, BUILD(asin(x[0])), EACH(std::asin(x[0]))},
      {"acos", {within_one}, BUILD(acos(x[0])), EACH(std::acos(x[0]))},
      {"atan", {any}, BUILD(atan(x[0])), EACH(std::atan(x[0]))},
      {"sinh", {any}, BUILD(sinh(x[0])), EACH(std::sinh(x[0]))},
      {"cosh", {any}, BUILD(cosh(x[0])), EACH(std::cosh(x[0]))},
      {"asinh", {any}, BUILD(asinh(x[0])), EACH(std::asinh(x[0]))},
      {"acosh", {{{2, 5}, 1.2, 3}}, BUILD(acosh(x[0])), EACH(std::acosh(x[0]))},
      {"atanh", {within_one}, BUILD(atanh(x[0])), EACH(std::atanh(x[0]))},
      {"atan2", two, BUILD(atan2(x[0], x[1])), EACH(std::atan2(x[0], x[1]))},
      {"hypot", two, BUILD(hypot(x[0], x[1])), EACH(std::hypot(x[0], x[1]))},
      {"log2", {positive({2, 5})}, BUILD(log2(x[0])), EACH(std::log2(x[0]))},
      {"logaddexp", two, BUILD(logaddexp(x[0], x[1])),
       EACH(std::log(std::exp(x[0]) + std::exp(x[1])))},
      {"round", {any}, BUILD(round(x[0])), EACH(std::nearbyint(x[0]))},
      {"erfc", {any}, BUILD(erfc(x[0])), EACH(std::erfc(x[0]))},
      {"erfinv", {within_one}, BUILD(erfinv(x[0])), EACH(erfinv_by_bisection(x[0]))},
      {"lgamma", {positive({2, 5})}, BUILD(lgamma(x[0])), EACH(std::log(std::tgamma(x[0])))},
      {"digamma", {positive({2, 3})}, BUILD(digamma(x[0])), EACH(digamma_by_series(x[0]))},
      {"digamma_below_zero",
       {{{4}, -1.6, -1.4}},
       BUILD(digamma(x[0])),
       EACH(digamma_by_series(x[0]))},
      {"polygamma", {{{2, 3}, 1, 3}}, BUILD(polygamma(2, x[0])), EACH(-2 * series(x[0], 3))},
  };
}

}  // namespace weft
