#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/nn/optimizer_arguments.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/reshape_op.h>

#include <cmath>
#include <unordered_set>

namespace weft::detail {

std::vector<Node> variables_to_train(const Operand& loss) {
  return call("minimize", loss.location, [&] {
    std::vector<Node> trainable = trainable_variables(loss);
    if (trainable.empty()) fail("the loss depends on no trainable variable");
    return trainable;
  });
}

std::vector<Node> fitted_gradients(const std::vector<Node>& variables,
                                   const std::vector<Node>& gradients) {
  if (variables.size() != gradients.size()) {
    fail("{} gradients were given for {} variables", gradients.size(), variables.size());
  }
  std::unordered_set<Node> seen;
  std::vector<Node> fitted;
  for (size_t index = 0; index < variables.size(); ++index) {
    const Node& variable = variables[index];
    const Node& gradient = gradients[index];
    if (!is_variable(variable)) {
      fail("only variables can be trained, not a {}", variable.op().name());
    }
    const std::string& name = name_of(variable);
    if (!is_float(variable.dtype())) fail("'{}' is {}, not a float", name, variable.dtype());
    if (!seen.insert(variable).second) fail("'{}' is listed twice", name);
    const std::string what = fmt::format("the gradient of '{}'", name);
    const DType wide = arithmetic_dtype(variable.dtype());
    if (arithmetic_dtype(gradient.dtype()) != wide) {
      fail("{} is {}, but the variable is {}; use cast", what, gradient.dtype(), variable.dtype());
    }
    fitted.push_back(cast(shaped_as(gradient, variable, what), wide));
  }
  return fitted;
}

Node scalar_weight(const NodeOrNumber& weight, const std::string& what) {
  if (const Node* node = std::get_if<Node>(&weight.value)) {
    return shaped_as(cast(*node, DType::f64), full({}, 0, DType::f64), what);
  }
  const auto number = std::get<Number>(weight.value).as<double>();
  if (!std::isfinite(number) || number < 0) fail("{} cannot be {}", what, number);
  return full({}, number, DType::f64);
}

}  // namespace weft::detail
