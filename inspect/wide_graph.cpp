#include <weft/autodiff/backward.h>
#include <weft/graph/compute_context.h>
#include <weft/graph/leaf_info.h>
#include <weft/inspect/wide_graph.h>
#include <weft/inspect/widened_op.h>

namespace weft::detail {
namespace {

/// A sum with the type of its first input, whatever is known of the second.
class Moved final : public Op {
 public:
  std::string name() const override { return "Moved"; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(0); }
  View compute(ComputeContext& context) const override {
    return context.map(Expr(context.input(0)) + context.input(1));
  }
};

/// The value of a leaf. Unlike a constant, it keeps its name in messages.
class Snapshot final : public Op {
 public:
  Snapshot(std::string name, const Tensor& value)
      : name_(std::move(name)), value_(value.astype(wide_dtype(value.dtype()))) {}

  std::string name() const override { return "'" + name_ + "'"; }
  TensorType infer_shape(const ShapeContext& /*context*/) const override {
    return {value_.shape(), value_.dtype()};
  }
  View compute(ComputeContext& context) const override { return context.constant(value_); }

 private:
  std::string name_;
  Tensor value_;
};

}  // namespace

WideGraph::WideGraph(const Signature& signature, const Feeds& feeds, const Executor& variables)
    : variables_(variables), feeds_(feeds.begin(), feeds.end()) {
  for (const auto& [name, draws] : signature.streams) twins_of(draws);
}

WideGraph WideGraph::with(const Given& given) const {
  WideGraph part = *this;
  for (const auto& [node, value] : given) {
    part.given_[node] = value;
    part.cut_.insert(node);
    part.twins_.erase(node);
  }
  return part;
}

void WideGraph::require_finite(const std::vector<Node>& nodes) {
  Executor({.check_finite = CheckFinite::results}).compile({}, twins_of(nodes))();
}

std::vector<Tensor> WideGraph::evaluate(const std::vector<Node>& nodes) {
  return executor_->compile({}, twins_of(nodes))();
}

Function WideGraph::compile(const std::vector<Node>& outputs, const std::vector<Node>& moved,
                            const Node& held) {
  const std::vector<Node> order = everything_under(outputs).nodes;
  twins_of(order);
  const NodeOrder under_held = everything_under({&held, 1});
  std::vector<Node> offsets;
  offsets.reserve(moved.size());
  while (offsets.size() < moved.size()) {
    offsets.push_back(placeholder("offset", Shape::unknown_rank(), DType::f64));
  }

  // Second twins, of the nodes that an offset reaches.
  std::unordered_map<Node, Node> moving;
  const auto latest = [&](const std::vector<Node>& nodes) {
    std::vector<Node> twins;
    twins.reserve(nodes.size());
    for (const Node& node : nodes)
      twins.push_back((moving.contains(node) ? moving : twins_).at(node));
    return twins;
  };
  for (const Node& node : order) {
    const bool is_held = is_stop_gradient(node) && under_held.position.contains(node);
    const auto moves = [&](const Node& input) { return moving.contains(input); };
    if (!is_held && !cut_.contains(node) && std::ranges::any_of(node.inputs(), moves)) {
      moving.emplace(node, widened(node, latest(node.inputs()), callback_dtype_));
    }
    for (size_t index = 0; index < moved.size(); ++index) {
      if (!node.is(moved[index])) continue;
      const Node sum = make_node(std::make_shared<Moved>(), {latest({node})[0], offsets[index]});
      moving.insert_or_assign(node, sum);
    }
  }
  return executor_->compile(offsets, latest(outputs));
}

std::vector<Node> WideGraph::twins_of(const std::vector<Node>& nodes) {
  const auto known_twins = [&](const std::vector<Node>& originals) {
    std::vector<Node> twins;
    twins.reserve(originals.size());
    for (const Node& original : originals) twins.push_back(twins_.at(original));
    return twins;
  };
  const auto is_new = [&](const Node& node, size_t /*input*/) {
    return !twins_.contains(node) && !cut_.contains(node);
  };
  for (const Node& node : topological_order(nodes, is_new).nodes) {
    if (twins_.contains(node)) continue;
    node_dtype_ = coarser(node_dtype_, node.dtype());
    twins_.emplace(
        node, cut_.contains(node) || leaf_info(node) != nullptr || constant_value(node) != nullptr
                  ? leaf_twin(node)
                  : widened(node, known_twins(node.inputs()), callback_dtype_));
  }
  return known_twins(nodes);
}

NodeOrder WideGraph::everything_under(std::span<const Node> roots) const {
  return topological_order(roots, [&](const Node& node, size_t) { return !cut_.contains(node); });
}

Node WideGraph::leaf_twin(const Node& leaf) {
  if (cut_.contains(leaf))
    return make_node(std::make_shared<Snapshot>(leaf.op().name(), given_.at(leaf)()), {});
  Tensor value = is_variable(leaf) ? variables_.get(leaf) : feeds_[leaf];
  if (is_draw(leaf)) value.data<int64_t>()[1] += draws_taken_[name_of(leaf)]++;
  return on_behalf_of(leaf.origin(), [&] {
    const DType dtype = wide_dtype(leaf.dtype());
    if (const Tensor* own = constant_value(leaf)) return constant(own->astype(dtype));
    // It need not be fed if only its shape is used.
    if (!value.has_value()) return placeholder(name_of(leaf), leaf.shape(), dtype);
    return make_node(std::make_shared<Snapshot>(name_of(leaf), value), {});
  });
}

}  // namespace weft::detail
