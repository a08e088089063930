#pragma once

#include <weft/graph/view.h>

#include <algorithm>

namespace weft::detail {

inline int64_t diagonal_length(int64_t rows, int64_t cols, int64_t offset) {
  return std::max<int64_t>(
      0, offset < 0 ? std::min(rows + offset, cols) : std::min(rows, cols - offset));
}

/// Of the last two axes.
inline View diagonal_of(View matrices, int64_t offset = 0) {
  const int row_axis = matrices.rank() - 2;
  const int64_t length = diagonal_length(matrices.dims[row_axis], matrices.dims.back(), offset);
  const int64_t down = matrices.strides[row_axis];
  const int64_t across = matrices.strides.back();
  if (length > 0) matrices.offset += offset < 0 ? -offset * down : offset * across;
  matrices.dims.pop_back();
  matrices.strides.pop_back();
  matrices.dims.back() = length;
  matrices.strides.back() = length > 1 ? down + across : 0;
  return matrices;
}

}  // namespace weft::detail
