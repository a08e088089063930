// What Lstm and Gru have in common.
#pragma once

#include <weft/graph/leaves.h>

namespace weft::nn {

struct RecurrentOptions {
  int64_t layers = 1;  ///< Each after the first reads the output of the one before it.
  bool bidirectional = false;
  bool bias = true;
  DType dtype = DType::f32;
  bool trainable = true;
  /// By default both are uniform within 1 / sqrt(hidden_size), as in PyTorch.
  Initializer weight_init = {};
  Initializer bias_init = {};
};

/// The variables of one direction of one layer, with a block of `hidden_size` rows for each gate.
/// Their names are PyTorch's, such as `<name>.weight_ih_l0` and `<name>.bias_hh_l1_reverse`.
struct RecurrentWeights {
  Node weight_ih;
  Node weight_hh;
  Node bias_ih = {};  ///< Both biases may be empty.
  Node bias_hh = {};
};

}  // namespace weft::nn
