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

Scenarios op_scenarios();
Scenarios kernel_scenarios();
Scenarios loop_scenarios();
Scenarios model_scenarios();

}  // namespace weft
