// Finds the ops that an exporter has taken apart, so that they reach the same kernels as in a model
// that is written by hand.
#pragma once

#include <weft/onnx/load/producers.h>

namespace weft::detail::onnx {

struct Merged {
  Node result;
  Nodes inner_values;  ///< What the parts computed on the way.
};

/// An activation, a norm or an attention that ends in `y`, as one op.
std::optional<Merged> merged_op(const Node& y, const Producers& producers);

}  // namespace weft::detail::onnx
