#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/reduced_axes.h>
#include <weft/ops/detail/softmax_terms.h>
#include <weft/ops/math.h>
#include <weft/ops/reductions.h>
#include <weft/ops/softmax.h>

namespace weft {

using namespace detail;

namespace {

class Softmax final : public Op {
 public:
  Softmax(ReducedAxes axes, bool logarithm) : axes_(std::move(axes)), logarithm_(logarithm) {}

  std::string name() const override { return logarithm_ ? "LogSoftmax" : "Softmax"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    require_dtype(context.dtype(0), DTypes::floats);
    axes_.mask(context);
    return {context.shape(0), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    const auto [max, weights, total] = SoftmaxTerms(context, x, *axes_.mask(context.types()));
    if (!logarithm_) return context.map(Expr(weights) / total);
    return context.map(Expr(x) - max - context.map(total.dims, log(Expr(total))));
  }

  Nodes gradient(const GradientContext& context) const override {
    const Node& g = context.grad();
    const Node& y = context.output();
    const auto sum = [&](const Node& x) {
      return reduce_sum(x, axes_.axes(context), {.keepdims = true});
    };
    if (logarithm_) return {g - chain(sum(g), exp(y))};
    return {chain(g - sum(chain(g, y)), y)};
  }

 private:
  ReducedAxes axes_;
  bool logarithm_;
};

Node make_softmax(const char* function, const Operand& x, const Axes& axes, bool logarithm) {
  return call(function, x.location, [&] {
    return in_arithmetic_dtype(x, [&](const Node& wide) {
      std::vector<Input> inputs{wide};
      const ReducedAxes along(axes, inputs);
      return make_node(std::make_shared<Softmax>(along, logarithm), inputs);
    });
  });
}

}  // namespace

Node softmax(const Operand& x, const Axes& axis) { return make_softmax("softmax", x, axis, false); }

Node log_softmax(const Operand& x, const Axes& axis) {
  return make_softmax("log_softmax", x, axis, true);
}

}  // namespace weft
