#pragma once

#include <weft/graph/node.h>

#include <functional>
#include <vector>

namespace weft {

/// From the gradient at the output to one for each input, where an empty `Node` stands for zero.
/// It runs whenever a derivative is taken, so it should capture nodes by value.
using GradientRule = std::function<std::vector<Node>(const Node& gradient)>;

/// A rule that is also given the node that `custom_gradient` returned. Derivatives of that node
/// follow the rule again, and a rule that held it would keep itself alive.
using GradientRuleWithOutput =
    std::function<std::vector<Node>(const Node& gradient, const Node& output)>;

/// `value`, but with `rule` as its gradient. That flows to `inputs`, and none flows into `value`.
Node custom_gradient(const Operand& value, const std::vector<Node>& inputs, GradientRule rule);
Node custom_gradient(const Operand& value, const std::vector<Node>& inputs,
                     GradientRuleWithOutput rule);

}  // namespace weft
