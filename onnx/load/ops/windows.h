// The attributes that convolutions and pools share.
#pragma once

#include <weft/onnx/load/ops/common.h>

namespace weft::detail::onnx {

/// Each list has an entry for each spatial axis.
struct Windows {
  static constexpr int64_t kDynamic = -1;

  /// The sizes are those of a convolution's weight, and empty for a pool.
  Windows(Call& c, const Node& x, Extents weight_sizes);

  int count() const { return static_cast<int>(sizes.size()); }
  /// The elements that a window covers, with the gaps between them.
  int64_t reach(int axis) const;

  /// Shares `total` out between the two ends, as auto_pad says.
  void set_padding(int axis, const Node& total);
  /// The padding, if it is fixed, not negative and the same at both ends.
  std::optional<Extents> even_padding() const;

  Extents sizes;
  Extents strides;
  Extents dilations;
  Nodes before;
  Nodes after;
  std::string_view auto_pad;
};

/// An attribute with so many settings, each from `least` to 2^30, or else as many of `least`.
Extents settings_of(Call& c, const char* name, size_t count, int64_t least);

/// `x` with this padding on its spatial axes. A negative one crops.
Node with_spatial_padding(const Node& x, Nodes before, Nodes after);

}  // namespace weft::detail::onnx
