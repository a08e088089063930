// Pooling over the last axes of (batch, channels, ...), as in PyTorch.
#pragma once

#include <weft/ops/arguments.h>

namespace weft {

/// `Setting` is a number in one dimension, and a `Pair` in two.
template <class Setting>
struct MaxPoolOptions {
  Setting stride = 0;   ///< 0 stands for the window's size.
  Setting padding = 0;  ///< At most half the window's size.
  Setting dilation = 1;
  bool ceil_mode = false;  ///< Whether a last window may hang over the end.
};

template <class Setting>
struct AvgPoolOptions {
  Setting stride = 0;
  Setting padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;  ///< Whether the padding's zeros count in the divisor.
};

/// NaN if any element is. The gradient goes to the first maximum of each window.
Node max_pool1d(const Operand& x, int64_t size, const MaxPoolOptions<int64_t>& options = {});
Node max_pool2d(const Operand& x, const Pair& size, const MaxPoolOptions<Pair>& options = {});

Node avg_pool1d(const Operand& x, int64_t size, const AvgPoolOptions<int64_t>& options = {});
Node avg_pool2d(const Operand& x, const Pair& size, const AvgPoolOptions<Pair>& options = {});

}  // namespace weft
