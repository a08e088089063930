// The one Op behind all elementwise functions, each of which is a rule.
#pragma once

#include <weft/graph/op.h>
#include <weft/graph/term.h>
#include <weft/ops/arguments.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/description.h>

namespace weft::detail {

using Exprs = std::vector<Expr>;
using Nodes = std::vector<Node>;

struct ElementwiseRule {
  enum class Signature : uint8_t { same, compare, select };

  const char* function;  ///< In snake case; the op's name is the same in Pascal case.
  DTypes dtypes;
  Expr (*value)(const Exprs& operands);
  /// Per input, in the output's shape. Null where the derivative is 0 or there is none. It sees
  /// half types widened, and an output that was not narrowed.
  Nodes (*gradient)(const GradientContext& context) = nullptr;
  Signature signature = Signature::same;
  /// For binary functions that sizes may pass through.
  Interval (*bounds)(Interval a, Interval b) = nullptr;
  /// Whether it multiplies its two operands, which forward mode treats apart.
  bool is_product = false;
  /// Whether its gradient only keeps, negates or drops elements, and so need not widen a half type.
  bool gradient_is_exact = false;
  /// For a function that an exporter should not write as `value` computes it.
  Description (*describe)(const Node& x) = nullptr;
};

/// A number takes the dtype of the first node, but stays f32 in arithmetic with a half type.
Node elementwise(const ElementwiseRule& rule, const std::vector<NodeOrNumber>& operands);
Node elementwise(const ElementwiseRule& rule, const Operand& x);

/// The dtype of the first node or, if all are numbers, the one that they take by themselves.
DType common_dtype(std::span<const NodeOrNumber> operands);

/// The operands as nodes: numbers take the common dtype.
Nodes to_nodes(std::span<const NodeOrNumber> operands);

template <ScalarFn Function>
Expr primitive(const Exprs& operands) {
  return Expr::apply(Function, operands);
}

/// `gradient * derivative`, but 0 where the gradient is 0 even if the derivative is not finite, so
/// that a branch which `where` did not take cannot poison the result.
Node chain(const Node& gradient, const Node& derivative);

/// `gradient * derivative`, but 0 where either is 0.
Node absorb(const Node& gradient, const Node& derivative);

/// `x` within bounds beyond which a function that saturates has stopped changing in every dtype.
/// Derivatives that are built on it never meet infinity times 0, at any order.
Node saturated(const Node& x);

/// Whether `node` came from `*` or from `chain`.
bool is_product(const Node& node);
/// Whether `node` came from `+`.
bool is_sum(const Node& node);

/// A function of one float, from its value and its derivative, a lambda of the input and the
/// output.
template <class Derivative>
Node unary(const char* function, const Operand& x, Expr (*value)(const Exprs&),
           Derivative /*derivative*/, Description (*describe)(const Node&) = nullptr) {
  const auto gradient = [](const GradientContext& c) {
    return Nodes{chain(c.grad(), Derivative{}(c.input(0), c.output()))};
  };
  return elementwise({.function = function,
                      .dtypes = DTypes::floats,
                      .value = value,
                      .gradient = gradient,
                      .describe = describe},
                     x);
}

}  // namespace weft::detail
