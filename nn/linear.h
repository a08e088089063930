#pragma once

#include <weft/graph/leaves.h>

namespace weft::nn {

struct LinearOptions {
  bool bias = true;
  DType dtype = DType::f32;
  bool trainable = true;
  /// By default both are uniform within 1 / sqrt(in_features), as in PyTorch.
  Initializer weight_init = {};
  Initializer bias_init = {};
};

/// `x * transpose(weight) + bias` over the last axis of `x`.
struct Linear {
  Linear(const std::string& name, int64_t in_features, int64_t out_features,
         const LinearOptions& options = {}, SourceLocation location = SourceLocation::here());

  Node operator()(const Operand& x) const;

  Node weight;  ///< `<name>.weight`, of shape (out_features, in_features).
  Node bias;    ///< `<name>.bias`, or empty.
};

}  // namespace weft::nn
