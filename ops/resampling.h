// Ops that change the lengths of an image, as in PyTorch.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// Each applies along every axis in turn, so `linear` is PyTorch's bilinear and trilinear too.
enum class InterpolateMode : uint8_t { nearest, linear, cubic };

struct InterpolateOptions {
  InterpolateMode mode = InterpolateMode::nearest;
  /// Whether the centres of the outermost elements stay in place, and not their outer edges.
  bool align_corners = false;
};

/// `x` with these lengths for its last axes.
Node interpolate(const Operand& x, const Sizes& size, const InterpolateOptions& options = {});

/// Averages the last two axes down to `size`, over windows that are as equal as they can be.
Node adaptive_avg_pool2d(const Operand& x, const Pair& size);

}  // namespace weft
