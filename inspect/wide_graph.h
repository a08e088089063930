#pragma once

#include <weft/runtime/executor.h>
#include <weft/runtime/lower/signature.h>

#include <unordered_map>

namespace weft::detail {

/// Runs any nodes in f64 at one point: each has a twin, and the twins of feeds, variables and
/// random states are constants. So all its functions see the same draws.
class WideGraph {
 public:
  /// The draws of `signature` get the counters that they have in its function.
  WideGraph(const Signature& signature, const Feeds& feeds, const Executor& variables);

  /// A value for each of some nodes, which is asked for only if it is needed.
  using Given = std::unordered_map<Node, std::function<Tensor()>>;
  /// The same graph, but with these nodes as leaves, such as the parameters of a loop's body.
  WideGraph with(const Given& given) const;
  /// All such nodes.
  const std::unordered_set<Node>& cut() const { return cut_; }

  /// Throws, naming the op at fault, for a value that is not finite.
  void require_finite(const std::vector<Node>& nodes);
  std::vector<Tensor> evaluate(const std::vector<Node>& nodes);

  /// A function from an f64 offset for each of `moved` to `outputs`. An offset broadcasts to its
  /// node. The values of `stop_gradient` that `held` depends on do not move.
  Function compile(const std::vector<Node>& outputs, const std::vector<Node>& moved,
                   const Node& held);

  /// The coarsest float dtype among the nodes that have been run, and among their host callbacks.
  DType node_dtype() const { return node_dtype_; }
  DType callback_dtype() const { return *callback_dtype_; }

 private:
  std::vector<Node> twins_of(const std::vector<Node>& nodes);
  Node leaf_twin(const Node& leaf);
  NodeOrder everything_under(std::span<const Node> roots) const;

  const Executor& variables_;
  std::unordered_map<Node, Tensor> feeds_;
  std::map<std::string, int64_t> draws_taken_;
  Given given_;
  std::unordered_set<Node> cut_;
  std::unordered_map<Node, Node> twins_;
  DType node_dtype_ = DType::f64;
  std::shared_ptr<DType> callback_dtype_ = std::make_shared<DType>(DType::f64);
  std::shared_ptr<Executor> executor_ = std::make_shared<Executor>();
};

}  // namespace weft::detail
