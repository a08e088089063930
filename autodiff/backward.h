#pragma once

#include <weft/autodiff/gradient_sum.h>
#include <weft/graph/traversal.h>

#include <unordered_set>
#include <vector>

namespace weft::detail {

/// The gradient at each input of `node`, from the one that has arrived at it.
using BackwardRule = std::vector<Node> (*)(const Node& node, const Node& gradient);

/// What the node's op says.
std::vector<Node> own_rule(const Node& node, const Node& gradient);

bool is_stop_gradient(const Node& node);
/// `x`, for a value that other nodes seem to depend on, but that they bypass. Its derivatives
/// would quietly be 0, so asking for them is an error with this `cause`.
Node bypassed(const Node& x, std::string cause);
/// Whether a gradient at `node` may flow on to this input.
bool carries_gradient(const Node& node, size_t input);

struct BackwardOptions {
  BackwardRule rule = own_rule;
  /// Nodes that count as leaves, such as the parameters of a loop's body.
  std::unordered_set<Node> cut = {};
  bool is_for_tangents = false;  ///< As in BundleGradient.
};

/// The paths from some nodes `ys` back to some nodes `xs`, found once for any number of passes.
class Backward {
 public:
  Backward(std::vector<Node> ys, std::vector<Node> xs, BackwardOptions options = {});

  /// From one seed for each of `ys`, the gradient at each of `xs`. Rules run on behalf of their
  /// forward nodes, and the zeros for an `x` that no gradient reaches on behalf of `location`.
  std::vector<Node> pull(const std::vector<Node>& seeds, SourceLocation location) const;

  /// How many nodes each pass looks at.
  size_t node_count() const { return order_.nodes.size(); }

 private:
  /// The gradients of one pass so far.
  struct Arrivals {
    std::vector<GradientSum> at_node;  ///< By position.
    /// By bundle, whose rule takes the gradients at all its results at once.
    std::unordered_map<Node, std::vector<GradientSum>> at_results = {};
  };

  bool is_wanted(const Node& node, size_t input) const;
  std::vector<Node> parts_of_bundle(const Node& node, std::vector<GradientSum>& sums) const;
  void pass_on(size_t index, Arrivals& arrived) const;

  std::vector<Node> ys_;
  std::vector<Node> xs_;
  BackwardOptions options_;
  NodeOrder order_;
  std::vector<bool> leads_to_x_;
  std::vector<bool> has_wanted_input_;
};

/// Throws unless `y` and all `xs` are floats.
void require_differentiable(const Node& y, const std::vector<Node>& xs);

/// The seed of a gradient: 1, provided that `y` is a scalar. `remedy` names what to use if not.
Node unit_seed(const Node& y, const char* remedy);

}  // namespace weft::detail
