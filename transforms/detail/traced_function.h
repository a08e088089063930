#pragma once

#include <weft/graph/node_data.h>

#include <functional>

namespace weft::detail {

/// A user's function whose nodes are built once, and can then be applied to any arguments.
class TracedFunction {
 public:
  using Function = std::function<Node(const std::vector<Node>&)>;

  /// It serves arguments with the shapes and dtypes of `examples`. `fitted` checks the result of
  /// `function` on behalf of `origin`, given that result and the parameters.
  TracedFunction(const Origin& origin, const Function& function, const std::vector<Node>& examples,
                 const std::function<Node(const Node&, const std::vector<Node>&)>& fitted);

  Node operator()(const std::vector<Node>& arguments) const;

 private:
  Origin origin_;
  uint64_t first_serial_ = next_serial();
  std::vector<Node> parameters_;
  Node result_;
};

}  // namespace weft::detail
