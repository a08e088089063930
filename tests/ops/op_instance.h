#pragma once

#include "ops/op_table.h"

namespace weft {

/// A row's inputs in one float dtype.
struct Instance {
  Instance(const OpCase& row, DType dtype, const std::function<Shape(const Shape&)>& declare = {}) {
    for (const OpInput& input : row.inputs) {
      const DType type = is_float(input.dtype) ? dtype : input.dtype;
      feeds.push_back(random_tensor(input.shape, 7 + feeds.size(), type, input.low, input.high));
      const std::string name = "x" + std::to_string(inputs.size());
      inputs.push_back(placeholder(name, declare ? declare(input.shape) : input.shape, type));
      if (is_float(type)) floats.push_back(inputs.back());
    }
  }

  // The value, and the gradients of a function of it that tells its elements apart.
  Nodes with_gradients(const Node& y) const {
    Nodes outputs{y};
    if (is_float(y.dtype()))
      std::ranges::copy(gradients(probe(y), floats), std::back_inserter(outputs));
    return outputs;
  }

  Tensors run(const Node& y, const ExecutorOptions& options = {}) const {
    const Nodes outputs = with_gradients(y);
    Tensors results = Executor(options).compile(inputs, outputs)(feeds);
    for (size_t index = 0; index < outputs.size(); ++index) {
      EXPECT_TRUE(outputs[index].shape().contains(results[index].shape()));
    }
    return results;
  }

  // Not linear, so that even a linear op's gradient has derivatives.
  static Node probe(const Node& y) {
    const Node flat = flatten(y);
    return reduce_sum(sin(flat * 0.5 + cast(arange(dim(flat, 0)) % 7, y.dtype())));
  }

  Nodes inputs;
  Nodes floats;
  Tensors feeds;
};

}  // namespace weft
