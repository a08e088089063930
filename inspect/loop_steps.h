#pragma once

#include <weft/graph/body.h>
#include <weft/inspect/wide_graph.h>

namespace weft::detail {

/// The steps that a loop of a WideGraph takes, each as a graph of its own.
class LoopSteps {
 public:
  LoopSteps(WideGraph& graph, Node bundle);

  int64_t most() const { return most_; }
  /// Those that it takes have the first rows.
  int64_t taken();
  /// The graph in which the body's parameters have the values of this step. It needs this object.
  WideGraph step(int64_t row);

 private:
  /// For a carry, that is its value in every step.
  const Tensor& argument(size_t input);

  WideGraph& graph_;
  Node bundle_;
  const Body& body_;
  int64_t most_;
  std::vector<Tensor> arguments_;
};

}  // namespace weft::detail
