#pragma once

#include <weft/ops/arguments.h>

namespace weft::detail {

/// Along `axes`, taken as one in row-major order or its reverse: the product, or the sum, of the
/// elements that come before each one.
Node product_of_earlier(const Node& x, const Axes& axes, bool reverse);
Node sum_of_earlier(const Node& x, const Axes& axes, bool reverse);

/// The same sum, with each term multiplied by the `factors` that lie between it and the element.
Node weighted_sum_of_earlier(const Node& terms, const Node& factors, const Axes& axes,
                             bool reverse);

}  // namespace weft::detail
