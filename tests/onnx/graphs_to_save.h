// The graphs that the tests save and load back, and that the oracle gives to ONNX Runtime.
#pragma once

#include "support/helpers.h"

namespace weft {

struct GraphToSave {
  Nodes inputs;
  Nodes outputs;
  std::vector<Tensors> calls;  ///< The feeds of each.
};

struct SaveCase {
  std::string name;
  std::function<GraphToSave()> build;
};

/// Each row of the op table with its gradients, in f32 or f64. With `dynamic`, every length is.
std::vector<SaveCase> op_table_to_save(DType dtype, bool dynamic);

/// Layers, loops, branches and users' ops, with dynamic lengths that differ between the calls.
std::vector<SaveCase> models_to_save();

}  // namespace weft
