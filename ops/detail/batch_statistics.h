// Batch norm in training, where the batch is that of all ranks together.
#pragma once

#include <weft/ops/detail/moments.h>
#include <weft/ops/normalization.h>

namespace weft::detail {

/// Of each channel of `x`, which is f32 or f64. The other axes stay, with length 1.
struct BatchStatistics {
  explicit BatchStatistics(const Node& x);

  Node count;  ///< A scalar: the values in a channel. A step fails unless it is above 1.
  Moments moments;
  Node mean;
};

/// `batch_norm` by these statistics of `x`.
Node normalize_batch(const Node& x, const BatchStatistics& statistics, const Node& gain,
                     const Node& bias, const NormalizationOptions& options);

}  // namespace weft::detail
