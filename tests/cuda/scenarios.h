// Programs that must give on a GPU, or on its stand-in, what they give on the CPU.
#pragma once

#include "support/helpers.h"

namespace weft {

struct Scenario {
  std::string name;
  double tolerance;  ///< For floats; other results must be equal.
  std::function<Tensors(const ExecutorOptions&)> run;
  /// Whether the stand-in also runs it with 64-bit indices, and with products in small pieces.
  bool has_large_paths = false;
};

using Scenarios = std::vector<Scenario>;

inline Node data(const Shape& shape, DType dtype = DType::f32, double low = -1, double high = 1) {
  return given(random_tensor(shape, shape.element_count().value(), dtype, low, high));
}

inline Scenario of_nodes(const std::string& name, double tolerance,
                         const std::function<Nodes()>& build, bool has_large_paths = false) {
  return {
      name, tolerance,
      [build](const ExecutorOptions& options) { return Executor(options).compile({}, build())(); },
      has_large_paths};
}

inline Nodes with_gradients(const Node& y, const Nodes& xs) {
  Nodes outputs = vjp(y, xs, data(y.shape(), y.dtype()));
  outputs.push_back(y);
  return outputs;
}

Scenarios op_scenarios();
Scenarios kernel_scenarios();
Scenarios library_scenarios();
Scenarios loop_scenarios();
Scenarios model_scenarios();

}  // namespace weft
