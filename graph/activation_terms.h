// The activations that a library can apply to a product. Their ops compute these very expressions,
// by which a back end knows them.
#pragma once

#include <weft/graph/expr.h>

#include <numbers>

namespace weft::detail {

constexpr double kInverseSqrt2 = 1 / std::numbers::sqrt2;
constexpr double kNormalDensityAtZero = std::numbers::inv_sqrtpi * kInverseSqrt2;

// (1 + tanh(u)) / 2 is sigmoid(2u), and for GELU 2u = x * (kGeluLinear + kGeluCubic * x^2).
constexpr double kGeluLinear = 4 * kNormalDensityAtZero;
constexpr double kGeluCubic = kGeluLinear * 0.044715;

/// `x * sigmoid(-exponent)`. Far enough below 0 that is 0 whatever x is, so x is kept from -inf.
inline Expr gated(const Expr& x, const Expr& exponent) {
  constexpr double kGateIsShut = -1000;
  return maximum(x, kGateIsShut) / (1 + exp(exponent));
}

inline Expr relu_of(const Expr& x) { return maximum(x, 0); }

inline Expr tanh_gelu_of(const Expr& x) {
  return gated(x, x * (x * x * -kGeluCubic + -kGeluLinear));
}

}  // namespace weft::detail
