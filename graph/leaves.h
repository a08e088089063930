#pragma once

#include <weft/graph/node.h>
#include <weft/graph/tensor.h>

#include <functional>
#include <optional>
#include <string>

namespace weft {

/// An input of the graph. Each call of a compiled function feeds it a tensor within `shape`.
Node placeholder(const std::string& name, const Shape& shape, DType dtype = DType::f32,
                 SourceLocation location = SourceLocation::here());

/// A snapshot of `value`.
Node constant(const Tensor& value, SourceLocation location = SourceLocation::here());

/// Makes a variable's first value. `seed` mixes the executor's seed with the variable's name.
using Initializer = std::function<Tensor(const Shape& shape, DType dtype, uint64_t seed)>;

struct VariableOptions {
  std::optional<DType> dtype = {};  ///< By default the initial tensor's, else f32.
  bool trainable = true;            ///< Whether `minimize` updates it. Only floats are trained.
  bool persistent = true;           ///< Whether it is part of `Executor::state()`.
};

/// State that lives in an executor, under its name.
Node variable(const std::string& name, const Shape& shape, Initializer initializer,
              const VariableOptions& options = {},
              SourceLocation location = SourceLocation::here());
Node variable(const std::string& name, const Tensor& initial, const VariableOptions& options = {},
              SourceLocation location = SourceLocation::here());

/// The variables that `node` depends on, in an order fixed by the graph.
std::vector<Node> variables(const Node& node);
/// Those of them that `minimize` updates.
std::vector<Node> trainable_variables(const Node& node);

/// The name of a placeholder or a variable.
const std::string& name_of(const Node& leaf);

}  // namespace weft
