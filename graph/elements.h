// Words for single elements, for messages.
#pragma once

#include <weft/graph/tensor.h>

#include <string>

namespace weft::detail {

/// The index along each axis of the element at this row-major position.
Extents unravel(int64_t position, const Extents& dims);

/// `[1, 2]`, or `[]` in a scalar.
std::string index_text(const Extents& index);

/// With the fewest digits that tell it from its neighbours.
std::string element_text(const Tensor& tensor, int64_t position);

Tensor copy_of_row(const Tensor& rows, int64_t index);

}  // namespace weft::detail
