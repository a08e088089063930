#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/partial_products.h>
#include <weft/ops/detail/reduction_op.h>

#include <algorithm>

namespace weft {

using namespace detail;

namespace {

class ReduceSum final : public Reduction {
 public:
  using Reduction::Reduction;

  std::string name() const override { return "ReduceSum"; }

  Nodes gradient(const GradientContext& context) const override {
    return {broadcast_like(spread(context, context.grad()), context.input(0))};
  }
};

class ReduceProd final : public Reduction {
 public:
  ReduceProd(Reducer reducer, ReducedAxes axes, KeepDims keepdims, std::optional<Number> initial)
      : Reduction(reducer, std::move(axes), std::move(keepdims)), initial_(initial) {}

  std::string name() const override { return "ReduceProd"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    if (initial_) initial_->require_fits(context.dtype(0));
    return Reduction::infer_shape(context);
  }

  // The initial value joins the reduction, since the product without it may be out of range.
  View compute(ComputeContext& context) const override {
    if (!initial_) return Reduction::compute(context);
    const View& x = context.input(0);
    const Expr initial(*initial_, x.dtype);
    const std::vector<bool> mask = *axes().mask(context.types());
    const auto axis = static_cast<int>(std::find(mask.begin(), mask.end(), true) - mask.begin());
    if (axis == x.rank()) return context.map(initial * x);
    if (x.size() == 0) return context.map(initial);

    Extents dims = x.dims;
    ++dims[axis];
    const View factors = context.allocate(dims, x.dtype);
    context.store(factors.slice(axis, 0, x.dims[axis]), x, Write::replace);
    View added = factors.slice(axis, x.dims[axis], 1);
    context.store(added, 1, Write::replace);
    for (int other = 0; other < x.rank(); ++other) {
      if (mask[other]) added = added.slice(other, 0, 1);
    }
    context.store(added, initial, Write::replace);
    return context.reshape(context.reduce(reducer(), dims, factors, mask), context.output_dims());
  }

  Nodes gradient(const GradientContext& context) const override {
    return {weighted_product_of_others(context.input(0), axes().axes(context),
                                       spread(context, context.grad()),
                                       initial_.value_or(1).as<double>())};
  }

 private:
  std::optional<Number> initial_;
};

}  // namespace

Node reduce_sum(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return reduction("reduce_sum", x, options.dtype, DType::i64, [&](const Node& wide) {
    const Node terms = as_accumulator(wide);
    const Node sum = make_reduction<ReduceSum>(Reducer::sum, terms, axes, options.keepdims);
    return options.initial ? sum + *options.initial : sum;
  });
}

Node reduce_prod(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return reduction("reduce_prod", x, options.dtype, DType::i64, [&](const Node& wide) {
    return make_reduction<ReduceProd>(Reducer::prod, as_accumulator(wide), axes, options.keepdims,
                                      options.initial);
  });
}

}  // namespace weft
