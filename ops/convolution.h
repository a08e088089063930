// Cross-correlation, as in PyTorch. `x` is (batch, channels, ...), and the padding is zeros.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// `Setting` is a number in one dimension, a `Pair` in two, and a `Triple` in three.
template <class Setting>
struct ConvOptions {
  Setting stride = 1;
  Setting padding = 0;
  Setting dilation = 1;
  int64_t groups = 1;
};

template <class Setting>
struct ConvTransposeOptions {
  Setting stride = 1;
  Setting padding = 0;
  Setting output_padding = 0;  ///< Lengthens the result at its end.
  int64_t groups = 1;
  Setting dilation = 1;
};

/// `weight` is (out_channels, in_channels / groups, ...).
Node conv1d(const Operand& x, const Node& weight, const ConvOptions<int64_t>& options = {});
Node conv2d(const Operand& x, const Node& weight, const ConvOptions<Pair>& options = {});
Node conv3d(const Operand& x, const Node& weight, const ConvOptions<Triple>& options = {});

/// The adjoint of a convolution. `weight` is (in_channels, out_channels / groups, ...).
Node conv_transpose1d(const Operand& x, const Node& weight,
                      const ConvTransposeOptions<int64_t>& options = {});
Node conv_transpose2d(const Operand& x, const Node& weight,
                      const ConvTransposeOptions<Pair>& options = {});
Node conv_transpose3d(const Operand& x, const Node& weight,
                      const ConvTransposeOptions<Triple>& options = {});

}  // namespace weft
