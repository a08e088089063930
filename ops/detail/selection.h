#pragma once

#include <weft/graph/compute_context.h>

namespace weft::detail {

/// Which elements of a source the indices pick.
struct Selection {
  Shape shape(const Shape& source, const TensorType& indices) const;

  /// `indices` as contiguous i64 in `[0, length)`. The step fails if one is out of range.
  View positions(ComputeContext& context, int64_t length, const View& indices) const;

  /// Both forms in the terms of the kernels: one index for each picked element.
  struct Resolved {
    int axis;
    Extents source_dims;
    View indices;
  };
  Resolved resolve(ComputeContext& context, const Shape& source, const View& indices) const;

  int64_t axis;
  bool along_axis;
  bool counts_from_end = true;
};

/// Null unless `node` adds its first input to zeros, at the indices that are its second.
const Selection* scatter_selection(const Node& node);

}  // namespace weft::detail
