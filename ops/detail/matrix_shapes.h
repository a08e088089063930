#pragma once

#include <weft/graph/shape_rules.h>

#include <algorithm>

namespace weft::detail {

/// The axes before the last two. A vector has none.
inline Shape batch_of(const Shape& matrices) {
  return with_axes_replaced(matrices, std::max(matrices.rank() - 2, 0), matrices.rank(), {});
}

}  // namespace weft::detail
