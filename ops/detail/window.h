// Sliding windows as views, which is all that convolution and pooling need beyond the usual
// kernels. Views here have their channels last, so that the innermost loop is long and contiguous.
#pragma once

#include <weft/graph/compute_context.h>
#include <weft/ops/arguments.h>

namespace weft::detail {

struct WindowAxis {
  int64_t size;
  int64_t stride;
  int64_t dilation;
  int64_t padding;         ///< Before the first element, and as much after the last.
  bool ceil_mode = false;  ///< Whether a last window may hang over the padding's end.

  /// Throws for settings that make no window.
  void validate() const;
  /// The elements that so many windows cover, with the gaps between them.
  int64_t reach(int64_t windows) const {
    return (windows - 1) * stride + (size - 1) * dilation + 1;
  }
  /// The number of windows. Throws if there can be none.
  Dim count(const Dim& length) const;
};

using Window = std::vector<WindowAxis>;

/// A setting for each spatial axis.
inline Extents listed(int64_t setting) { return {setting}; }
inline Extents listed(const Pair& setting) { return {setting.height, setting.width}; }
inline Extents listed(const Triple& setting) {
  return {setting.depth, setting.height, setting.width};
}

inline const char* names_of_lengths(int spatial_axes) {
  if (spatial_axes == 1) return "length";
  return spatial_axes == 2 ? "height, width" : "depth, height, width";
}

/// `x`, which must have a batch axis, a channel axis and so many more.
Node as_images(const Node& x, int spatial_axes);

inline View channels_last(const View& x) { return x.move_axis(1, x.rank() - 1); }
inline View channels_first(const View& x) { return x.move_axis(x.rank() - 1, 1); }

/// `x`, or a row-major copy that fusion leaves in place.
View contiguous(ComputeContext& context, const View& x);

/// The spatial lengths of (batch, lengths..., channels).
inline Extents lengths_of(const View& x) { return {x.dims.begin() + 1, x.dims.end() - 1}; }

/// From (batch, lengths..., channels), which include the padding, to (batch, counts..., sizes...,
/// channels). An element is in as many places as there are windows over it.
View slide(const View& padded, const Window& window, const Extents& counts);

/// The same from images without the padding, which is `fill`. Negative padding crops.
View windows_of(ComputeContext& context, const View& images, const Window& window,
                const Extents& counts, Number fill);

/// Up to here a window is one expression, whose loops run along whole rows of the image.
constexpr int64_t kMostUnrolledTaps = 25;

using TapTerm = std::function<Expr(const std::vector<View>& operands)>;

/// The sum, max or min of `term` over each window's elements, whose axes stay with length 1; or,
/// above that size, their mean. The operands broadcast to the first, which is (batch, counts...,
/// sizes..., ...).
View reduce_windows(ComputeContext& context, Reducer reducer, int spatial_axes,
                    std::vector<View> operands, const TapTerm& term);

}  // namespace weft::detail
