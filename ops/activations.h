#pragma once

#include <weft/graph/node.h>

namespace weft {

/// Its derivative at 0 is 0.
Node relu(const Operand& x);
Node leaky_relu(const Operand& x, double negative_slope = 0.01);
Node sigmoid(const Operand& x);
Node softplus(const Operand& x);
Node silu(const Operand& x);

struct GeluOptions {
  bool approximate = false;  ///< The tanh form, as in GPT-2.
};

Node gelu(const Operand& x, const GeluOptions& options = {});

}  // namespace weft
