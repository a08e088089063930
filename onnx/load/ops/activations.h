// The activations that the recurrent ops can name too.
#pragma once

#include <weft/onnx/load/ops/common.h>

namespace weft::detail::onnx {

Node elu(const Node& x, double alpha);
Node hard_sigmoid(const Node& x, double alpha, double beta);
Node softsign(const Node& x);

}  // namespace weft::detail::onnx
