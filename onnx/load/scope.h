#pragma once

#include <weft/onnx.h>
#include <weft/onnx/load/call.h>
#include <weft/onnx/load/merge.h>
#include <weft/onnx/load/sizes.h>

namespace weft::detail::onnx {

struct LoadedFile {
  OnnxOptions options;
  Model model;
};

/// What all scopes share while a model's nodes are made.
struct Build {
  const LoadedFile& file;
  SourceLocation location;
  SizeArithmetic sizes = {};
  Producers producers = {};
  std::unordered_set<Node> bypassed = {};    ///< The inner values of ops that were merged.
  std::unordered_set<Node> parameters = {};  ///< The inputs of loops' bodies.
};

/// The names of one graph, and the loop that makes nodes of its operations.
class Scope {
 public:
  /// For the main graph.
  explicit Scope(Build& build);

  Build& build() const { return build_; }
  int64_t opset() const { return opset_; }

  /// The outputs of `graph`, whose names this scope takes. A scope runs once.
  Nodes run(const Graph& graph, const Nodes& inputs);
  /// The same for a subgraph, which sees the names of this scope.
  Nodes run_inner(const Graph& graph, const Nodes& inputs) const;

  /// Null if neither this scope nor one around it has the name.
  const Node* find(const std::string& name) const;
  /// This scope's own, in the order in which they arose.
  const Names& names() const { return names_; }

  /// Whether `node` follows from feeds, constants and shapes alone, and so may decide a shape.
  bool is_known_when_planning(const Node& node) const;

 private:
  Scope(Build& build, const Scope* outer, int64_t opset, const ResolvedAttributes* arguments)
      : build_(build), outer_(outer), opset_(opset), arguments_(arguments) {}

  void define(const std::string& name, const Node& node);
  void apply(const Operation& operation);
  ResolvedAttributes resolved(const Attributes& attributes) const;
  Nodes call_function(const LocalFunction& function, ResolvedAttributes arguments,
                      Nodes inputs) const;
  Nodes call_op(const Operation& operation, const ResolvedAttributes& attributes,
                const Nodes& inputs);

  Build& build_;
  const Scope* outer_;
  int64_t opset_;
  const ResolvedAttributes* arguments_;  // Of the function that it lies in, if any.
  std::unordered_map<std::string, Node> values_;
  Names names_;
};

}  // namespace weft::detail::onnx
