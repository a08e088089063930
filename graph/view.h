#pragma once

#include <weft/graph/shape.h>

#include <optional>
#include <vector>

namespace weft {

/// A strided window on one of a plan's buffers. Deriving one view from another moves no data.
/// Axes here are never negative, and strides and the offset count elements.
struct View {
  int buffer = -1;
  DType dtype = DType::f32;
  int64_t offset = 0;
  Extents dims = {};
  Extents strides = {};

  static View contiguous(int buffer, DType dtype, const Extents& dims);

  int rank() const { return static_cast<int>(dims.size()); }
  int64_t size() const;
  /// Row-major without gaps.
  bool is_contiguous() const;

  /// By NumPy's rule.
  View broadcast_to(const Extents& target) const;
  /// Axis `i` of the result is axis `order[i]` of this view.
  View transpose(const std::vector<int>& order) const;
  View move_axis(int from, int to) const;
  /// `count` elements along `axis`, from `start` and `step` apart.
  View slice(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  View flip(int axis) const;
  /// Nothing if strides cannot express it; `ComputeContext::reshape` copies then.
  std::optional<View> reshape(const Extents& target) const;

  bool operator==(const View&) const = default;
};

int64_t element_count(const Extents& dims);

}  // namespace weft
