// Bounds on the results of integer arithmetic, so that `dim(x, 0) * 2` is as well known as `x`.
#pragma once

#include <weft/graph/shape_rules.h>

namespace weft::detail::interval {

Interval add(Interval a, Interval b);
Interval subtract(Interval a, Interval b);
Interval multiply(Interval a, Interval b);
Interval divide(Interval a, Interval b);
Interval remainder(Interval a, Interval b);
Interval minimum(Interval a, Interval b);
Interval maximum(Interval a, Interval b);

}  // namespace weft::detail::interval
