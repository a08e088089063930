#pragma once

#include <weft/ops/arguments.h>

namespace weft::detail {

/// Along `axes`, taken as one in row-major order or its reverse: the product, or the sum, of the
/// elements that come before each one.
Node product_of_earlier(const Node& x, const Axes& axes, bool reverse);
Node sum_of_earlier(const Node& x, const Axes& axes, bool reverse);

}  // namespace weft::detail
