#include <weft/graph/compute_context.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/sizes.h>

namespace weft {

using namespace detail;

namespace {

class DimOf final : public DescribedOp {
 public:
  explicit DimOf(int64_t axis) : axis_(axis) {}

  int64_t axis() const { return axis_; }
  std::string name() const override { return "Dim"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    const Dim length = context.shape(0).has_rank() ? context.shape(0)[axis_] : Dim::dynamic();
    return {{}, DType::i64, {{{length.min(), length.max()}}}};
  }

  View compute(ComputeContext& context) const override {
    return context.constant(Tensor::full({}, context.types().shape(0)[axis_].value(), DType::i64));
  }

  Description describe(const Node& /*node*/) const override { return described::Lengths{axis_}; }

 private:
  int64_t axis_;
};

class ShapeOf final : public DescribedOp {
 public:
  std::string name() const override { return "ShapeOf"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    const Shape& shape = context.shape(0);
    if (!shape.has_rank()) return {{Dim::dynamic(0, Shape::kMaxRank)}, DType::i64};
    std::vector<Interval> lengths;
    for (const Dim& length : shape.dims()) lengths.push_back({length.min(), length.max()});
    return {{shape.rank()}, DType::i64, lengths};
  }

  View compute(ComputeContext& context) const override {
    return context.constant(Tensor::of(context.output_dims(), context.types().shape(0).extents()));
  }

  Description describe(const Node& /*node*/) const override { return described::Lengths{}; }
};

}  // namespace

Node dim(const Operand& x, int64_t axis) {
  return detail::call("dim", x.location, [&] {
    return make_node(std::make_shared<DimOf>(axis), {{x, Use::shape_only}});
  });
}

Node shape_of(const Operand& x) {
  return detail::call("shape_of", x.location, [&] {
    return make_node(std::make_shared<ShapeOf>(), {{x, Use::shape_only}});
  });
}

std::optional<int64_t> detail::axis_measured(const Node& size, const Node& x) {
  const auto* op = dynamic_cast<const DimOf*>(&size.op());
  return op != nullptr && size.inputs()[0].is(x) ? std::optional(op->axis()) : std::nullopt;
}

}  // namespace weft
