#include <weft/autodiff/gradients.h>
#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/leaves.h>
#include <weft/graph/node_data.h>
#include <weft/graph/term.h>
#include <weft/graph/traversal.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/creation.h>
#include <weft/ops/reshape_op.h>

namespace weft {

using namespace detail;

namespace {

class StopGradient final : public Op {
 public:
  std::string name() const override { return "StopGradient"; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(0); }
  View compute(ComputeContext& context) const override { return context.input(0); }
  std::vector<Node> gradient(const GradientContext& /*context*/) const override { return {}; }
};

bool carries_gradient(const Node& node, size_t input) {
  const Use use = use_of(node, input);
  return (use == Use::value || use == Use::gradient_only) &&
         is_float(node.inputs()[input].dtype()) &&
         dynamic_cast<const StopGradient*>(&node.op()) == nullptr;
}

Node fitted(const Node& gradient, const Node& x, size_t input) {
  if (gradient.dtype() != x.dtype()) {
    fail("the gradient for input {} is {}, but must be {}", input, gradient.dtype(), x.dtype());
  }
  if (x.shape().contains(gradient.shape())) return gradient;
  return shaped_as(gradient, x, fmt::format("the gradient for input {}", input));
}

class Backward {
 public:
  Backward(const Node& y, const std::vector<Node>& xs)
      : order_(topological_order({&y, 1}, carries_gradient)),
        leads_to_x_(order_.nodes.size()),
        has_wanted_input_(order_.nodes.size()),
        gradients_(order_.nodes.size()) {
    for (const Node& x : xs) {
      if (order_.position.contains(x)) leads_to_x_[order_.position.at(x)] = true;
    }
    for (size_t index = 0; index < order_.nodes.size(); ++index) {
      const Node& node = order_.nodes[index];
      for (size_t input = 0; input < node.inputs().size(); ++input) {
        if (is_wanted(node, input)) leads_to_x_[index] = has_wanted_input_[index] = true;
      }
    }
  }

  void propagate(const Node& seed) {
    gradients_.back() = seed;
    for (auto index = std::ssize(order_.nodes) - 1; index >= 0; --index) {
      if (!gradients_[index].has_value() || !has_wanted_input_[index]) continue;
      const Node& node = order_.nodes[index];
      const Origin origin{node.origin().function, node.origin().location, true};
      on_behalf_of(
          origin, [&] { pass_on(node, gradients_[index]); }, node.op().name());
    }
  }

  Node gradient_at(const Node& x) const {
    const auto found = order_.position.find(x);
    return found != order_.position.end() ? gradients_[found->second] : Node();
  }

 private:
  bool is_wanted(const Node& node, size_t input) const {
    return carries_gradient(node, input) && leads_to_x_[order_.position.at(node.inputs()[input])];
  }

  void pass_on(const Node& node, const Node& gradient) {
    const std::vector<Node> parts = node.op().gradient(GradientContext(node, gradient));
    if (parts.size() > node.inputs().size()) {
      fail("its rule gave {} gradients for {} inputs", parts.size(), node.inputs().size());
    }
    for (size_t input = 0; input < parts.size(); ++input) {
      if (!parts[input].has_value() || !is_wanted(node, input)) continue;
      const Node& x = node.inputs()[input];
      const Node part = fitted(parts[input], x, input);
      Node& total = gradients_[order_.position.at(x)];
      total = total.has_value() ? total + part : part;
    }
  }

  NodeOrder order_;
  std::vector<bool> leads_to_x_;
  std::vector<bool> has_wanted_input_;
  std::vector<Node> gradients_;
};

// `make_seed` runs on behalf of the call, but the rules run on behalf of their forward nodes.
template <class MakeSeed>
std::vector<Node> pull_back(const char* function, const Operand& y, const std::vector<Node>& xs,
                            const MakeSeed& make_seed) {
  const Node seed = call(function, y.location, [&] {
    if (!is_float(y.dtype())) fail("y is {}, and only floats have derivatives", y.dtype());
    for (size_t index = 0; index < xs.size(); ++index) {
      if (is_float(xs[index].dtype())) continue;
      fail("xs[{}] is {}, and only floats have gradients", index, xs[index].dtype());
    }
    return make_seed();
  });
  Backward backward(y, xs);
  backward.propagate(seed);
  std::vector<Node> results;
  for (const Node& x : xs) {
    const Node gradient = backward.gradient_at(x);
    results.push_back(gradient.has_value() ? gradient : zeros_like({x, y.location}));
  }
  return results;
}

}  // namespace

std::vector<Node> gradients(const Operand& y, const std::vector<Node>& xs) {
  return pull_back("gradients", y, xs, [&] {
    const Node one = constant(Tensor::full({}, 1, y.dtype()));
    if (y.shape() == Shape{}) return one;
    return require_shape({one, {y, Use::shape_only}}, [](const ShapeContext& context) {
      if (!context.shape(1).contains({})) {
        fail("y must be a scalar, but has the shape {}; reduce it, or use vjp", context.shape(1));
      }
      return Shape{};
    });
  });
}

std::vector<Node> vjp(const Operand& y, const std::vector<Node>& xs, const Node& cotangent) {
  return pull_back("vjp", y, xs, [&] {
    require_same_dtype(y.dtype(), cotangent.dtype());
    return shaped_as(cotangent, y, "the cotangent");
  });
}

Node stop_gradient(const Operand& x) {
  return call("stop_gradient", x.location,
              [&] { return make_node(std::make_shared<StopGradient>(), {x}); });
}

}  // namespace weft
