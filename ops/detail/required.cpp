#include <weft/graph/compute_context.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/required.h>

namespace weft::detail {
namespace {

class Required final : public DescribedOp {
 public:
  explicit Required(std::string message) : message_(std::move(message)) {}

  std::string name() const override { return "Required"; }
  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), context.dtype(0)};
  }

  // A check whose result nobody reads would be dropped.
  View compute(ComputeContext& context) const override {
    const Expr passed = context.checked(context.input(1), context.input(1), message_);
    return context.map(where(passed == 1, context.input(0), 0));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {context.grad()};
  }

  Description describe(const Node& node) const override { return described::As{node.inputs()[0]}; }

 private:
  std::string message_;
};

}  // namespace

Node required(const Node& x, const Node& holds, const std::string& message) {
  return make_node(std::make_shared<Required>(message), {x, holds});
}

}  // namespace weft::detail
