#pragma once

#include <weft/runtime/lower/recorder.h>
#include <weft/runtime/lower/subgraph.h>

namespace weft::detail {

/// Runs a list whose one result is i64, on the feeds of the call that is being planned. A plan made
/// with its answer serves only feeds that give the same.
using HostEvaluator = std::function<std::vector<int64_t>(KernelList list)>;

/// Infers the fixed shape of each node of a subgraph, and records the kernels of those it computes.
class Lowering {
 public:
  Lowering(const Subgraph& graph, Recorder& recorder, HostEvaluator evaluate);

  /// Says where the data of a leaf is, or of a node that the subgraph takes as given.
  void give(const Node& node, const View& view);
  /// Lowers all other nodes.
  void run();
  /// Of a computed node.
  const View& view_of(const Node& node) const;

 private:
  struct Value {
    TensorType type;
    View view = {};
    std::vector<Value> results = {};  ///< Of a bundle.
    bool is_known = false;
  };

  Value* known_value(const Node& node);
  const TensorType& input_type(const Node& node, size_t input);
  void lower(const Node& node, Value& value, bool is_computed);
  void compute(const Node& node, const ShapeContext& types, Value& value);
  void evaluate(Value& value);

  const Subgraph& graph_;
  Recorder& recorder_;
  HostEvaluator evaluate_;
  std::vector<Value> values_;
};

}  // namespace weft::detail
