#include <weft/graph/bundle.h>
#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/node_data.h>

namespace weft::detail {
namespace {

/// Lowering and the backward pass look through it, to its bundle.
class Projection final : public Op {
 public:
  Projection(std::string name, size_t index, TensorType type)
      : name_(std::move(name)), index_(index), type_(std::move(type)) {}

  size_t index() const { return index_; }
  std::string name() const override { return name_; }
  TensorType infer_shape(const ShapeContext& /*context*/) const override { return type_; }

  View compute(ComputeContext& /*context*/) const override {
    fail("a result of {} has no value apart from the others", name_);
  }

 private:
  std::string name_;
  size_t index_;
  TensorType type_;
};

}  // namespace

std::vector<Node> BundleOp::gradient_of_results(const Node& bundle,
                                                const BundleGradient& /*gradient*/) const {
  return Op::gradient(GradientContext(bundle, bundle));
}

TensorType BundleOp::infer_shape(const ShapeContext& /*context*/) const { return {Shape{0}}; }

View BundleOp::compute(ComputeContext& context) const {
  return context.allocate(context.output_dims(), context.output_dtype());
}

std::vector<Node> make_bundle(std::shared_ptr<const BundleOp> op, const std::vector<Input>& inputs,
                              SourceLocation location) {
  return results_of(make_node(std::move(op), inputs, location));
}

std::vector<Node> results_of(const Node& bundle) {
  std::vector<Node> results(bundle_op(bundle)->result_count());
  for (size_t index = 0; index < results.size(); ++index) results[index] = result_of(bundle, index);
  return results;
}

Node result_of(const Node& bundle, size_t index) {
  std::vector<const TensorType*> input_types;
  for (const Node& input : bundle.inputs()) input_types.push_back(&type_of(input));
  const std::string name = bundle.op().name();
  const auto project = [&] {
    TensorType type = bundle_op(bundle)->infer_result(index, ShapeContext(input_types));
    return make_node(std::make_shared<Projection>(name, index, std::move(type)), {bundle});
  };
  return on_behalf_of(bundle.origin(), project, name);
}

const BundleOp* bundle_op(const Node& node) {
  // Planning asks this of every node, and the shape is quicker to look at than the op's class.
  const Shape& shape = node.shape();
  const bool is_empty_vector = shape.has_rank() && shape.rank() == 1 && shape.dims()[0].max() == 0;
  return is_empty_vector ? dynamic_cast<const BundleOp*>(&node.op()) : nullptr;
}

const Body* body_of(const Node& node) {
  const BundleOp* op = bundle_op(node);
  return op != nullptr ? op->body() : nullptr;
}

std::optional<size_t> result_index(const Node& node) {
  if (node.inputs().size() != 1 || bundle_op(node.inputs()[0]) == nullptr) return std::nullopt;
  const auto* projection = dynamic_cast<const Projection*>(&node.op());
  return projection != nullptr ? std::optional(projection->index()) : std::nullopt;
}

const Node& producer_of(const Node& node) { return result_index(node) ? node.inputs()[0] : node; }

}  // namespace weft::detail
