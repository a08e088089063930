#include <weft/graph/compute_context.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/cast_op.h>
#include <weft/ops/detail/description.h>

namespace weft {

using namespace detail;

namespace {

class Cast final : public DescribedOp {
 public:
  explicit Cast(DType dtype) : dtype_(dtype) {}

  std::string name() const override { return "Cast"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), dtype_, dtype_ == DType::i64 ? context.type(0).values : std::nullopt};
  }

  View compute(ComputeContext& context) const override { return context.map(context.input(0)); }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {cast(context.grad(), context.input(0).dtype())};
  }

  Description describe(const Node& /*node*/) const override { return described::Pointwise{}; }

 private:
  DType dtype_;
};

}  // namespace

bool detail::is_cast(const Node& node) { return dynamic_cast<const Cast*>(&node.op()) != nullptr; }

Node cast(const Operand& x, DType dtype) {
  return detail::call("cast", x.location, [&] {
    return x.dtype() == dtype ? Node(x) : make_node(std::make_shared<Cast>(dtype), {x});
  });
}

}  // namespace weft
