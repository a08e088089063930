// A gain or a bias may be an empty Node, which leaves it out. Half types compute in f32, and may
// take f32 parameters.
#pragma once

#include <weft/graph/node.h>

namespace weft {

struct NormalizationOptions {
  double eps = 1e-5;  ///< Added to the variance, under the root.
};

/// Gives the last axes of `x` mean 0 and variance 1: as many as the gain or the bias has, else one.
Node layer_norm(const Operand& x, const Node& gain = {}, const Node& bias = {},
                const NormalizationOptions& options = {});

/// Divides them by the root of their mean square.
Node rms_norm(const Operand& x, const Node& gain = {}, const NormalizationOptions& options = {});

/// Normalises each of so many groups of channels, axis 1, in each item of the batch. The gain and
/// the bias have a value for each channel.
Node group_norm(const Operand& x, int64_t groups, const Node& gain = {}, const Node& bias = {},
                const NormalizationOptions& options = {});

/// Normalises each channel, axis 1, by the given mean and variance. If both are empty it takes
/// those of the batch, which then needs more than one value per channel.
Node batch_norm(const Operand& x, const Node& mean, const Node& variance, const Node& gain = {},
                const Node& bias = {}, const NormalizationOptions& options = {});

}  // namespace weft
