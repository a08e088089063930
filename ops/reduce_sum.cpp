#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/recurrence.h>
#include <weft/ops/detail/reduction_op.h>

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
  using Reduction::Reduction;

  std::string name() const override { return "ReduceProd"; }

  // The product of all the others, without a division, so that zeros are no special case.
  Nodes gradient(const GradientContext& context) const override {
    const Node& x = context.input(0);
    const Axes along = axes().axes(context);
    const Node others = product_of_earlier(x, along, false) * product_of_earlier(x, along, true);
    return {chain(spread(context, context.grad()), others)};
  }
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
    const Node factors = as_accumulator(wide);
    const Node product = make_reduction<ReduceProd>(Reducer::prod, factors, axes, options.keepdims);
    return options.initial ? product * *options.initial : product;
  });
}

}  // namespace weft
