#include <weft/autodiff/gradients.h>
#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/nn/init.h>
#include <weft/nn/optimizer.h>
#include <weft/nn/optimizer_arguments.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/reshape_op.h>

#include <cmath>
#include <unordered_set>

namespace weft {

using namespace detail;

LearningRate::LearningRate(double rate)
    : LearningRate(constant(Tensor::full({}, rate, DType::f64))) {
  if (!std::isfinite(rate) || rate < 0) fail("the learning rate cannot be {}", rate);
}

Updates Optimizer::minimize(const Operand& loss) const {
  return minimize(loss, variables_to_train(loss));
}

Updates Optimizer::minimize(const Operand& loss, const std::vector<Node>& variables) const {
  // A tied weight may be listed once for each layer that uses it.
  std::vector<Node> distinct;
  std::unordered_set<Node> seen;
  for (const Node& variable : variables) {
    if (seen.insert(variable).second) distinct.push_back(variable);
  }
  return apply(distinct, gradients(loss, distinct), loss.location);
}

Updates Optimizer::apply(const std::vector<Node>& variables, const std::vector<Node>& gradients,
                         SourceLocation location) const {
  return call("optimizer", location, [&] {
    const std::vector<Node> fitted = fitted_gradients(variables, gradients);
    Updates updates;
    for (size_t index = 0; index < variables.size(); ++index) {
      const Node& variable = variables[index];
      Step step(*this, variable, fitted[index], updates);
      const Node weight = new_weight(step);
      updates.push_back({variable, cast(weight, variable.dtype())});
    }
    return updates;
  });
}

// Each variable counts its own steps, as in PyTorch, so it does not matter which calls update it.
Optimizer::Step::Step(const Optimizer& optimizer, const Node& variable, Node gradient,
                      Updates& updates)
    : optimizer_(optimizer),
      updates_(updates),
      variable_(variable),
      weight_(cast(variable, gradient.dtype())),
      gradient_(std::move(gradient)) {
  if (!optimizer.rate_.at) fail("the learning rate is an empty function, or was moved from");
  const Node taken = slot("step", {}, DType::i64, 0);
  updates_.push_back({taken, taken + 1});
  number_ = cast(taken + 1, DType::f64);
  const Node rate = optimizer.rate_.at(cast(taken, DType::f64));
  rate_ = cast(shaped_as(rate, taken, "the learning rate"), DType::f64);
}

Node Optimizer::Step::narrow(const Node& scalar) const { return cast(scalar, weight_.dtype()); }

Node Optimizer::Step::advance(const std::string& name, const std::function<Node(const Node&)>& next,
                              double initial) {
  const Node state = slot(name, weight_.shape(), weight_.dtype(), initial);
  Node value = next(state);
  updates_.push_back({state, value});
  return value;
}

Node Optimizer::Step::slot(const std::string& name, const Shape& shape, DType dtype,
                           double initial) const {
  Node& state = (*optimizer_.slots_)[variable_][name];
  if (!state.has_value()) {
    state =
        weft::variable(fmt::format("{}.{}.{}", optimizer_.name_, name, name_of(variable_)), shape,
                       init::constant(initial), {dtype, false, leaf_info(variable_)->persistent});
  }
  return state;
}

}  // namespace weft
