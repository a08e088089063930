// Sums of squares, behind variances and Euclidean norms. No square overflows or underflows unless
// the result does.
#pragma once

#include <weft/ops/arguments.h>

namespace weft::detail {

struct SquaresOptions {
  bool centres = false;     ///< Squares the deviations from the mean, and not `x` itself.
  bool takes_root = false;  ///< Gives the square root, whose derivatives at 0 are 0.
  KeepDims keepdims = false;
};

/// The sum of the squares of `x`, which is f32 or f64, over the scalar `divisor` and in its dtype.
Node divided_squares(const Node& x, const Axes& axes, const Node& divisor,
                     const SquaresOptions& options);

}  // namespace weft::detail
