#pragma once

#include <weft/graph/request.h>
#include <weft/graph/subgraph.h>

namespace weft::detail {

/// Infers the fixed shape of each node of a subgraph, and hands the requests of those that it
/// computes to a sink.
class Lowering {
 public:
  Lowering(const Subgraph& graph, RequestSink& sink, int rank = 0, int ranks = 1);

  /// Says where the data of a leaf is, or of a node that the subgraph takes as given.
  void give(const Node& node, const View& view) { give(node, {view.dims, view.dtype}, view); }
  /// The same with all that is known of it. `view` may be empty unless the node is computed.
  void give(const Node& node, TensorType type, View view);
  /// Lowers all other nodes.
  void run();
  /// Of a computed node.
  const View& view_of(const Node& node) const;

 private:
  struct Value {
    TensorType type;
    View view = {};
    std::vector<View> results = {};  ///< Of a bundle that is computed.
    bool is_known = false;
  };

  Value* known_value(const Node& node);
  const TensorType& input_type(const Node& node, size_t input);
  std::vector<const TensorType*> input_types(const Node& node);
  void lower(const Node& node, Value& value, bool is_computed);
  void project(const Node& bundle, size_t index, Value& value, bool is_computed);
  void compute(const Node& node, const ShapeContext& types, Value& value);
  void evaluate(Value& value);

  const Subgraph& graph_;
  RequestSink& sink_;
  int rank_;
  int ranks_;
  std::vector<Value> values_;
};

}  // namespace weft::detail
