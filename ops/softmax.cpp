#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/reduced_axes.h>
#include <weft/ops/detail/softmax_op.h>
#include <weft/ops/detail/softmax_terms.h>
#include <weft/ops/math.h>
#include <weft/ops/reductions.h>
#include <weft/ops/softmax.h>

#include <cmath>

namespace weft {

using namespace detail;

namespace {

class Softmax final : public DescribedOp {
 public:
  enum class Form : uint8_t { plain, logarithm, with_limits };

  Softmax(ReducedAxes axes, Form form) : axes_(std::move(axes)), form_(form) {}

  std::string name() const override { return form_ == Form::logarithm ? "LogSoftmax" : "Softmax"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    require_dtype(context.dtype(0), DTypes::floats);
    axes_.mask(context);
    return {context.shape(0), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const View& x = context.input(0);
    const std::vector<bool> mask = *axes_.mask(context.types());
    if (form_ == Form::with_limits) return limits(context, x, mask);
    const auto [max, weights, total] = SoftmaxTerms(context, x, mask);
    if (form_ == Form::plain) return context.map(Expr(weights) / total);
    return context.map(Expr(x) - max - context.map(total.dims, log(Expr(total))));
  }

  Nodes gradient(const GradientContext& context) const override {
    const Node& g = context.grad();
    const Node& y = context.output();
    const auto sum = [&](const Node& x) {
      return reduce_sum(x, axes_.axes(context), {.keepdims = true});
    };
    if (form_ == Form::logarithm) return {g - chain(sum(g), exp(y))};
    return {chain(g - sum(chain(g, y)), y)};
  }

  Description describe(const Node& node) const override {
    const std::optional<int> axis = axes_.only_axis(node);
    if (!axis || form_ == Form::with_limits) return described::ByKernels{};
    return described::Softmax{*axis, form_ == Form::logarithm};
  }

 private:
  static View limits(ComputeContext& context, const View& x, const std::vector<bool>& mask) {
    const View max = context.reduce(Reducer::max, x.dims, x, mask);
    const Expr shift = context.map(max.dims, where(Expr(max) == -INFINITY, 0, max));
    const View weights = context.map(x.dims, exp(where(Expr(x) == shift, 0, Expr(x) - shift)));
    const View total = context.reduce(Reducer::sum, x.dims, weights, mask);
    // The highest weight is 1, unless all are 0.
    return context.map(Expr(weights) / context.map(total.dims, maximum(Expr(total), 1)));
  }

  ReducedAxes axes_;
  Form form_;
};

Node make_softmax(const char* function, const Operand& x, const Axes& axes, Softmax::Form form) {
  return call(function, x.location, [&] {
    return in_arithmetic_dtype(x, [&](const Node& wide) {
      std::vector<Input> inputs{wide};
      const ReducedAxes along(axes, inputs);
      return make_node(std::make_shared<Softmax>(along, form), inputs);
    });
  });
}

}  // namespace

Node softmax(const Operand& x, const Axes& axis) {
  return make_softmax("softmax", x, axis, Softmax::Form::plain);
}

Node log_softmax(const Operand& x, const Axes& axis) {
  return make_softmax("log_softmax", x, axis, Softmax::Form::logarithm);
}

Node detail::softmax_with_limits(const Node& x, const Axes& axes) {
  return make_softmax("softmax", x, axes, Softmax::Form::with_limits);
}

}  // namespace weft
