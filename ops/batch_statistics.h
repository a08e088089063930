#pragma once

#include <weft/graph/format.h>
#include <weft/ops/reshape_op.h>

namespace weft::detail {

/// `x` itself, which must have more than one value for each channel.
inline Node with_batch_statistics(const Node& x) {
  return require_shape({x}, [](const ShapeContext& context) {
    const Shape& shape = context.shape(0);
    if (shape.has_rank() && with_length(shape, 1, 1).element_count().max() <= 1) {
      fail("training needs more than one value per channel, but the input is {}", shape);
    }
    return shape;
  });
}

}  // namespace weft::detail
