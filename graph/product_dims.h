#pragma once

#include <weft/graph/view.h>

namespace weft::detail {

/// Of `ComputeContext::contract`: (batch..., rows, cols), with all rows on one axis.
inline Extents product_dims(const View& a, const View& b, int depth_axes) {
  const int batch_axes = b.rank() - depth_axes - 1;
  Extents dims(a.dims.begin(), a.dims.begin() + batch_axes);
  dims.push_back(element_count({a.dims.begin() + batch_axes, a.dims.end() - depth_axes}));
  dims.push_back(b.dims.back());
  return dims;
}

}  // namespace weft::detail
