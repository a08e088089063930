// Products of some of the elements along axes, for f32 and f64. Each is right wherever it fits,
// whatever the products on the way to it are.
#pragma once

#include <weft/ops/arguments.h>

namespace weft::detail {

/// The product up to each element, in row-major order or its reverse.
Node running_product(const Node& x, const Axes& axes, bool reverse, bool exclusive);

/// `weight * initial` times all the other elements, for each element. `weight` broadcasts to `x`.
Node weighted_product_of_others(const Node& x, const Axes& axes, const Node& weight,
                                double initial);

}  // namespace weft::detail
