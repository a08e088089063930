#pragma once

#include <weft/graph/leaves.h>
#include <weft/ops/convolution.h>

namespace weft::nn {

template <class Setting>
struct ConvLayerOptions {
  Setting stride = 1;
  Setting padding = 0;
  Setting dilation = 1;
  int64_t groups = 1;
  bool bias = true;
  DType dtype = DType::f32;
  bool trainable = true;
  /// By default both are uniform within 1 / sqrt(fan_in), as in PyTorch.
  Initializer weight_init = {};
  Initializer bias_init = {};
  Setting output_padding = 0;  ///< For transposed convolutions only.
};

/// A convolution plus a bias for each channel.
template <class Setting, bool Transposed>
class Conv {
 public:
  Conv(const std::string& name, int64_t in_channels, int64_t out_channels, Setting kernel_size,
       const ConvLayerOptions<Setting>& options = {},
       SourceLocation location = SourceLocation::here());

  Node operator()(const Operand& x) const;

  Node weight;  ///< `<name>.weight`, in the layout of the op.
  Node bias;    ///< `<name>.bias`, or empty.

 private:
  ConvTransposeOptions<Setting> geometry_;
};

using Conv1d = Conv<int64_t, false>;
using Conv2d = Conv<Pair, false>;
using Conv3d = Conv<Triple, false>;
using ConvTranspose1d = Conv<int64_t, true>;
using ConvTranspose2d = Conv<Pair, true>;

}  // namespace weft::nn
