// The f32 functions that both the vector loops and generated code evaluate, step for step alike.
// `Math` has a type of Value, and the few operations on it that are used here. The coefficients
// are minimax fits.
#pragma once

#include <array>
#include <cstddef>
#include <limits>

namespace weft::detail::cpu::approximate {

/// The coefficients begin with that of the highest power.
template <class Math, class Value, std::size_t Count>
Value polynomial(Math& math, Value x, const std::array<float, Count>& coefficients) {
  Value sum = math.constant(coefficients[0]);
#pragma GCC unroll 8
  for (std::size_t i = 1; i < Count; ++i)
    sum = math.multiply_add(sum, x, math.constant(coefficients[i]));
  return sum;
}

/// Within 1 ulp. A result below the normal range is 0.
template <class Math, class Value>
Value exp(Math& math, Value x) {
  constexpr float kLowest = -87.336544F;
  constexpr float kOverflows = 88.722839F;
  // Adding this leaves the nearest whole number in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  constexpr std::array kRest{0.00138145173F, 0.00836875662F, 0.0416683927F, 0.166665196F,
                             0.49999994F};
  // x = n ln 2 + r, with ln 2 in two parts, of which the first has an exact product with n.
  const Value rounded = math.multiply_add(x, math.constant(1.44269504F), math.constant(kRounder));
  const Value n = math.subtract(rounded, math.constant(kRounder));
  const Value coarse = math.multiply_add(n, math.constant(-0.693359375F), x);
  const Value r = math.multiply_add(n, math.constant(2.12194440e-4F), coarse);
  const Value rest = polynomial(math, r, kRest);
  const Value less_one = math.multiply_add(math.multiply(r, r), rest, r);
  const Value near_one = math.add(less_one, math.constant(1));
  const Value scaled = math.add_bits(near_one, math.shift_left(rounded, 23));
  const Value beyond = math.add(x, math.constant(std::numeric_limits<float>::infinity()));
  const Value y = math.where_less(x, math.constant(kOverflows), scaled, beyond);
  return math.where_less(x, math.constant(kLowest), math.constant(0), y);
}

/// Within a relative error of 4e-7: x P(x^2) / Q(x^2), until that has reached 1.
template <class Math, class Value>
Value tanh(Math& math, Value x) {
  constexpr std::array kP{1.34198288e-08F, 2.06612676e-05F, 0.00349899638F, 0.133839801F, 1.0F};
  constexpr std::array kQ{7.80473215e-07F, 0.000329103874F, 0.0258902069F, 0.46717301F, 1.0F};
  constexpr float kFlatFrom = 9;
  const Value square = math.multiply(x, x);
  const Value numerator = math.multiply(polynomial(math, square, kP), x);
  const Value quotient = math.divide(numerator, polynomial(math, square, kQ));
  const Value y = math.where_less(square, math.constant(kFlatFrom * kFlatFrom), quotient, x);
  return math.greater(math.constant(-1), math.lesser(math.constant(1), y));
}

/// Within a relative error of 2.5e-7, and beyond 2 within 4e-8, since GELU there needs the last
/// digits. Up to 1 it is x P(x^2), and from there on 1 - Q(|x| - 2)^8.
template <class Math, class Value>
Value erf(Math& math, Value x) {
  constexpr std::array kP{-0.000563138514F, 0.00491754292F, -0.0267113056F,
                          0.112801798F,     -0.37612325F,   1.12837911F};
  constexpr std::array kQ{9.49307741e-06F, 0.000173160384F, -0.00066299981F, -0.00279745273F,
                          0.0172063969F,   0.0189375617F,   -0.282427251F,   0.511392593F};
  constexpr float kFlatFrom = 4;
  const Value zero = math.constant(0);
  const Value one = math.constant(1);
  const Value size = math.lesser(math.greater(x, math.subtract(zero, x)), math.constant(kFlatFrom));
  Value rest = polynomial(math, math.subtract(size, math.constant(2)), kQ);
  for (int squaring = 0; squaring < 3; ++squaring) rest = math.multiply(rest, rest);
  const Value outer = math.where_less(x, zero, math.subtract(rest, one), math.subtract(one, rest));
  const Value square = math.multiply(x, x);
  return math.where_less(one, square, outer, math.multiply(polynomial(math, square, kP), x));
}

}  // namespace weft::detail::cpu::approximate
