// The mean and the standard deviation, in the form that normalising needs.
#pragma once

#include <weft/ops/arguments.h>

namespace weft::detail {

/// Times this, no two floats are too far apart to subtract, and no inverse of one underflows.
constexpr double kHeadroom = 0.25;

/// Each keeps the reduced axes, with length 1. The mean comes in two parts, because one float's
/// rounding error can be as large as the deviations.
struct Moments {
  Node deviation;    ///< The standard one or, without the other two, the root of the mean square.
  Node shift = {};   ///< Added to `x * kHeadroom`, it brings values that lie far from 0 near to it.
  Node offset = {};  ///< The mean of `x * kHeadroom + shift`.
};

/// Of `x`, which is f32 or f64.
Moments central_moments(const Node& x, const Axes& axes);
Moments moments_about_zero(const Node& x, const Axes& axes);

}  // namespace weft::detail
