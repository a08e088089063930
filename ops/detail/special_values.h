// The special functions that C's library lacks. They work in long double, whose extra digits absorb
// the rounding of their series; Eigen's lose many digits near roots and for negative arguments.
#pragma once

#include <cstdint>

namespace weft::detail {

/// Of order 0, it is digamma.
double polygamma_at(int64_t order, double x);

double erfinv_at(double y);

}  // namespace weft::detail
