#include <weft/ops/detail/description.h>

namespace weft::detail {
namespace {

using Describe = std::function<Description(std::span<const Node>)>;

class Composed final : public DescribedOp {
 public:
  explicit Composed(Describe describe) : describe_(std::move(describe)) {}

  std::string name() const override { return "Identity"; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(0); }
  View compute(ComputeContext& context) const override { return context.input(0); }
  std::vector<Node> gradient(const GradientContext& context) const override {
    return {context.grad()};
  }
  Description describe(const Node& node) const override {
    return describe_(std::span(node.inputs()).subspan(1));
  }

 private:
  Describe describe_;
};

}  // namespace

Description description_of(const Node& node) {
  const auto* op = dynamic_cast<const DescribedOp*>(&node.op());
  return op != nullptr ? op->describe(node) : described::ByKernels{};
}

Node described_as(const Node& result, const std::vector<Node>& operands, Describe describe) {
  std::vector<Input> inputs{result};
  for (const Node& operand : operands) inputs.emplace_back(operand, Use::shape_only);
  return make_node(std::make_shared<Composed>(std::move(describe)), inputs);
}

}  // namespace weft::detail
