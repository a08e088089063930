#include "cuda/scenarios.h"
#include "ops/op_table.h"

namespace weft {

// Each row's value and gradients in f32, and its value in the other float types.
Scenarios op_scenarios() {
  Scenarios all;
  for (const OpCase& row : all_cases()) {
    for (const auto& [dtype, tolerance] :
         {std::pair{DType::f32, 2e-5}, {DType::f64, 1e-12}, {DType::bf16, 8e-3}}) {
      const auto run = [row, type = dtype](const ExecutorOptions& options) {
        Nodes inputs;
        Nodes floats;
        Tensors feeds;
        for (const auto& [shape, low, high, own] : row.inputs) {
          feeds.push_back(
              random_tensor(shape, 7 + feeds.size(), is_float(own) ? type : own, low, high));
          inputs.push_back(placeholder("x", shape, feeds.back().dtype()));
          if (is_float(own)) floats.push_back(inputs.back());
        }
        const Node y = row.build(inputs);
        Nodes outputs;
        if (type == DType::f32 && is_float(y.dtype())) {
          outputs = vjp(y, floats, constant(random_tensor(y.shape(), 1, y.dtype())));
        }
        outputs.push_back(y);
        return Executor(options).compile(inputs, outputs)(feeds);
      };
      all.push_back({"op_" + row.name + "_" + to_string(dtype), tolerance, run});
    }
  }
  return all;
}

}  // namespace weft
