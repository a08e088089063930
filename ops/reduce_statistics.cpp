#include <weft/graph/format.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/concat.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/reduction_op.h>
#include <weft/ops/detail/softmax_op.h>
#include <weft/ops/detail/squares.h>
#include <weft/ops/logic.h>

#include <cmath>

namespace weft {

using namespace detail;

namespace {

class ReduceMean final : public Reduction {
 public:
  using Reduction::Reduction;

  std::string name() const override { return "ReduceMean"; }

  Nodes gradient(const GradientContext& context) const override {
    const Node& x = context.input(0);
    const Node count = cast(reduced_count(x, axes().axes(context)), x.dtype());
    return {broadcast_like(chain(spread(context, context.grad()), 1 / count), x)};
  }
};

class ReduceLogSumExp final : public Reduction {
 public:
  using Reduction::Reduction;

  std::string name() const override { return "ReduceLogSumExp"; }

  // Not exp(x - output): for large x, the output has lost the digits that this needs.
  Nodes gradient(const GradientContext& context) const override {
    const Node weights = softmax_with_limits(context.input(0), axes().axes(context));
    return {chain(spread(context, context.grad()), weights)};
  }
};

template <class Options, class Body>
Node statistic(const char* function, const Operand& x, const Options& options, const Body& body) {
  return reduction(function, x, options.dtype, DType::f64, [&](const Node& wide) {
    require_dtype(wide.dtype(), DTypes::floats);
    return body(wide);
  });
}

void refuse_initial(const std::optional<Number>& initial) {
  if (initial) fail("takes no `initial`");
}

Node variance_or_root(const Node& x, const Axes& axes, const VarianceOptions& options,
                      bool takes_root) {
  refuse_initial(options.initial);
  const Node freedom = reduced_count(x, axes) - options.ddof;
  const Node defined =
      reduced_count(x, axes) > maximum(options.ddof.as<double>(), zeros_like(freedom));
  return divided_squares(x, axes, cast(where(defined, freedom, NAN), x.dtype()),
                         {.centres = true, .takes_root = takes_root, .keepdims = options.keepdims});
}

}  // namespace

Node reduce_mean(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return statistic("reduce_mean", x, options, [&](const Node& wide) {
    refuse_initial(options.initial);
    return make_reduction<ReduceMean>(Reducer::mean, wide, axes, options.keepdims);
  });
}

Node reduce_var(const Operand& x, const Axes& axes, const VarianceOptions& options) {
  return statistic("reduce_var", x, options,
                   [&](const Node& wide) { return variance_or_root(wide, axes, options, false); });
}

Node reduce_std(const Operand& x, const Axes& axes, const VarianceOptions& options) {
  return statistic("reduce_std", x, options,
                   [&](const Node& wide) { return variance_or_root(wide, axes, options, true); });
}

Node reduce_logsumexp(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return statistic("reduce_logsumexp", x, options, [&](const Node& wide) {
    Node result = make_reduction<ReduceLogSumExp>(Reducer::logsumexp, wide, axes, options.keepdims);
    if (!options.initial) return result;
    return reduce_logsumexp(stack({result, full_like(result, *options.initial)}), 0);
  });
}

}  // namespace weft
