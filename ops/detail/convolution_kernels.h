// A convolution and its two gradients as contractions over sliding windows, so no patch is copied.
// Views come and go in PyTorch's order of axes.
#pragma once

#include <weft/ops/detail/window.h>

namespace weft::detail {

struct ConvolutionKernels {
  View output(const View& input, const View& weight, const Extents& dims) const;
  View input_gradient(const View& output_gradient, const View& weight, const Extents& dims) const;
  View weight_gradient(const View& input, const View& output_gradient, const Extents& dims) const;
  /// The input's gradient as one convolution with stride 1 for each residue of the stride.
  View collect_by_phases(const View& output_gradient, const View& weight,
                         const Extents& dims) const;

  ComputeContext& context;
  Window window;
  int64_t groups;
};

}  // namespace weft::detail
