#include <weft/autodiff/backward.h>
#include <weft/autodiff/gradients.h>
#include <weft/graph/bundle.h>
#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/leaves.h>
#include <weft/graph/node_data.h>
#include <weft/graph/trace.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/reshape_op.h>

#include <algorithm>
#include <limits>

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

class Bypassed final : public Op {
 public:
  explicit Bypassed(std::string cause) : cause_(std::move(cause)) {}

  const std::string& cause() const { return cause_; }
  std::string name() const override { return "Bypassed"; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(0); }
  View compute(ComputeContext& context) const override { return context.input(0); }
  std::vector<Node> gradient(const GradientContext& context) const override {
    return {context.grad()};
  }

 private:
  std::string cause_;
};

Node fitted(const Node& gradient, const Node& x, size_t input) {
  if (gradient.dtype() != x.dtype()) {
    fail("the gradient for input {} is {}, but must be {}", input, gradient.dtype(), x.dtype());
  }
  if (x.shape().contains(gradient.shape())) return gradient;
  return shaped_as(gradient, x, fmt::format("the gradient for input {}", input));
}

// A node cannot depend on a later one, so the walk stops at the oldest of `xs`. Otherwise a loop
// that takes a gradient in each round would walk all its earlier rounds again.
NodeOrder order_down_to(const std::vector<Node>& ys, const std::vector<Node>& xs,
                        const std::unordered_set<Node>& cut) {
  uint64_t oldest = std::numeric_limits<uint64_t>::max();
  for (const Node& x : xs) oldest = std::min(oldest, serial_of(x));
  return topological_order(ys, [&](const Node& node, size_t input) {
    return serial_of(node.inputs()[input]) >= oldest && carries_gradient(node, input) &&
           !cut.contains(node);
  });
}

}  // namespace

Node stop_gradient(const Operand& x) {
  return call("stop_gradient", x.location,
              [&] { return make_node(std::make_shared<StopGradient>(), {x}); });
}

namespace detail {

bool is_stop_gradient(const Node& node) {
  return dynamic_cast<const StopGradient*>(&node.op()) != nullptr;
}

Node bypassed(const Node& x, std::string cause) {
  return make_node(std::make_shared<Bypassed>(std::move(cause)), {x});
}

bool carries_gradient(const Node& node, size_t input) {
  const Use use = use_of(node, input);
  return (use == Use::value || use == Use::gradient_only) &&
         is_float(node.inputs()[input].dtype()) && !is_stop_gradient(node);
}

std::vector<Node> own_rule(const Node& node, const Node& gradient) {
  return node.op().gradient(GradientContext(node, gradient));
}

Backward::Backward(std::vector<Node> ys, std::vector<Node> xs, BackwardOptions options)
    : ys_(std::move(ys)),
      xs_(std::move(xs)),
      options_(std::move(options)),
      order_(order_down_to(ys_, xs_, options_.cut)),
      leads_to_x_(order_.nodes.size()),
      has_wanted_input_(order_.nodes.size()) {
  for (const Node& x : xs_) {
    if (order_.position.contains(x)) leads_to_x_[order_.position.at(x)] = true;
  }
  for (size_t index = 0; index < order_.nodes.size(); ++index) {
    const Node& node = order_.nodes[index];
    for (size_t input = 0; input < node.inputs().size(); ++input) {
      if (is_wanted(node, input)) leads_to_x_[index] = has_wanted_input_[index] = true;
    }
  }
}

std::vector<Node> Backward::pull(const std::vector<Node>& seeds, SourceLocation location) const {
  Arrivals arrived{std::vector<GradientSum>(order_.nodes.size())};
  std::vector<GradientSum>& gradients = arrived.at_node;
  for (size_t index = 0; index < ys_.size(); ++index) {
    gradients[order_.position.at(ys_[index])].add(seeds[index]);
  }
  for (auto index = std::ssize(order_.nodes) - 1; index >= 0; --index) {
    const Node& node = order_.nodes[index];
    const bool is_reached = gradients[index].has_value() || arrived.at_results.contains(node);
    if (!is_reached || !has_wanted_input_[index]) continue;
    const Origin origin{node.origin().function, node.origin().location, true};
    on_behalf_of(
        origin, [&] { pass_on(index, arrived); }, node.op().name());
  }
  std::vector<Node> results;
  for (const Node& x : xs_) {
    const auto found = order_.position.find(x);
    const bool reached = found != order_.position.end() && gradients[found->second].has_value();
    results.push_back(reached ? gradients[found->second].total() : zeros_like({x, location}));
  }
  return results;
}

bool Backward::is_wanted(const Node& node, size_t input) const {
  if (!carries_gradient(node, input) || options_.cut.contains(node)) return false;
  const auto found = order_.position.find(node.inputs()[input]);
  return found != order_.position.end() && leads_to_x_[found->second];
}

std::vector<Node> Backward::parts_of_bundle(const Node& node,
                                            std::vector<GradientSum>& sums) const {
  BundleGradient gradient{{}, {}, options_.is_for_tangents};
  for (GradientSum& sum : sums) gradient.arrived.push_back(sum.total());
  for (size_t input = 0; input < node.inputs().size(); ++input)
    gradient.wanted.push_back(is_wanted(node, input));
  return bundle_op(node)->gradient_of_results(node, gradient);
}

void Backward::pass_on(size_t index, Arrivals& arrived) const {
  const Node& node = order_.nodes[index];
  std::vector<GradientSum>& gradients = arrived.at_node;
  if (const std::optional<size_t> result = result_index(node)) {
    const Node& bundle = producer_of(node);
    std::vector<GradientSum>& at_results = arrived.at_results[bundle];
    if (at_results.empty()) at_results.resize(bundle_op(bundle)->result_count());
    return at_results[*result].add(gradients[index].total());
  }
  const std::vector<Node> parts = bundle_op(node) != nullptr
                                      ? parts_of_bundle(node, arrived.at_results.at(node))
                                      : options_.rule(node, gradients[index].total());
  if (parts.size() > node.inputs().size()) {
    fail("its rule gave {} gradients for {} inputs", parts.size(), node.inputs().size());
  }
  for (size_t input = 0; input < parts.size(); ++input) {
    if (!parts[input].has_value() || !is_wanted(node, input)) continue;
    const Node& x = node.inputs()[input];
    gradients[order_.position.at(x)].add(fitted(parts[input], x, input));
  }
}

void require_differentiable(const Node& y, const std::vector<Node>& xs) {
  require_in_reach(y);
  std::ranges::for_each(xs, require_in_reach);
  if (!is_float(y.dtype())) fail("y is {}, and only floats have derivatives", y.dtype());
  for (size_t index = 0; index < xs.size(); ++index) {
    if (const auto* op = dynamic_cast<const Bypassed*>(&xs[index].op()))
      fail("xs[{}] has no derivatives: {}", index, op->cause());
    if (is_float(xs[index].dtype())) continue;
    fail("xs[{}] is {}, and only floats have gradients", index, xs[index].dtype());
  }
}

Node unit_seed(const Node& y, const char* remedy) {
  Node one = constant(Tensor::full({}, 1, y.dtype()));
  if (y.shape() == Shape{}) return one;
  return require_shape({one, {y, Use::shape_only}}, [remedy](const ShapeContext& context) {
    const Shape& shape = context.shape(1);
    if (!shape.contains({})) {
      fail("y must be a scalar, but has the shape {}; reduce it, or use {}", shape, remedy);
    }
    return Shape{};
  });
}

}  // namespace detail
}  // namespace weft
