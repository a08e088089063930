#include <weft/graph/format.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/concat.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/reduction_op.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/softmax.h>

#include <cmath>

namespace weft {

using namespace detail;

namespace {

class SquaredDeviations final : public Reduction {
 public:
  using Reduction::Reduction;

  std::string name() const override { return "SquaredDeviations"; }

  // Centring twice removes the rounding error of the first mean, which matters far from 0.
  Nodes gradient(const GradientContext& context) const override {
    const Axes along = axes().axes(context);
    const auto centred = [&](const Node& x) {
      return x - reduce_mean(x, along, {.keepdims = true});
    };
    return {chain(2 * spread(context, context.grad()), centred(centred(context.input(0))))};
  }
};

class ReduceLogSumExp final : public Reduction {
 public:
  using Reduction::Reduction;

  std::string name() const override { return "ReduceLogSumExp"; }

  // Not exp(x - output): for large x, the output has lost the digits that this needs.
  Nodes gradient(const GradientContext& context) const override {
    return {
        chain(spread(context, context.grad()), softmax(context.input(0), axes().axes(context)))};
  }
};

// The p-th root, with derivatives of 0 at 0: those of a norm of zeros, or the std of equal values.
Node root(const Node& x, double p) {
  const Node is_zero = x == 0;
  const Node safe = where(is_zero, 1, x);
  return where(is_zero, p > 0 ? 0 : INFINITY, p == 2 ? sqrt(safe) : pow(safe, 1 / p));
}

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

Node variance(const Node& x, const Axes& axes, const VarianceOptions& options) {
  refuse_initial(options.initial);
  const Node freedom = reduced_count(x, axes) - options.ddof;
  const Node defined =
      reduced_count(x, axes) > maximum(options.ddof.as<double>(), zeros_like(freedom));
  return make_reduction<SquaredDeviations>(Reducer::squared_deviations, x, axes, options.keepdims) /
         cast(where(defined, freedom, NAN), x.dtype());
}

Node norm(const Node& x, const Axes& axes, const NormOptions& options) {
  const auto p = options.ord.as<double>();
  if (std::isnan(p)) fail("ord cannot be NaN");
  ReduceOptions plain{options.keepdims};
  if (options.initial) plain.initial = std::abs(options.initial->as<double>());
  if (p == -INFINITY) return reduce_min(abs(x), axes, plain);
  if (p == INFINITY) {
    plain.initial = plain.initial.value_or(0);
    return reduce_max(abs(x), axes, plain);
  }
  if (plain.initial) {
    const auto initial = plain.initial->as<double>();
    plain.initial = p == 0 ? (initial != 0 ? 1 : 0) : std::pow(initial, p);
  }
  if (p == 0) return reduce_sum(cast(x != 0, x.dtype()), axes, plain);
  if (p == 1) return reduce_sum(abs(x), axes, plain);
  return root(reduce_sum(p == 2 ? square(x) : pow(abs(x), p), axes, plain), p);
}

}  // namespace

Node reduce_mean(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return statistic("reduce_mean", x, options, [&](const Node& wide) {
    refuse_initial(options.initial);
    return reduce_sum(wide, axes, {options.keepdims}) / cast(reduced_count(x, axes), wide.dtype());
  });
}

Node reduce_var(const Operand& x, const Axes& axes, const VarianceOptions& options) {
  return statistic("reduce_var", x, options,
                   [&](const Node& wide) { return variance(wide, axes, options); });
}

Node reduce_std(const Operand& x, const Axes& axes, const VarianceOptions& options) {
  return statistic("reduce_std", x, options,
                   [&](const Node& wide) { return root(variance(wide, axes, options), 2); });
}

Node reduce_norm(const Operand& x, const Axes& axes, const NormOptions& options) {
  return statistic("reduce_norm", x, options,
                   [&](const Node& wide) { return norm(wide, axes, options); });
}

Node reduce_logsumexp(const Operand& x, const Axes& axes, const ReduceOptions& options) {
  return statistic("reduce_logsumexp", x, options, [&](const Node& wide) {
    Node result = make_reduction<ReduceLogSumExp>(Reducer::logsumexp, wide, axes, options.keepdims);
    if (!options.initial) return result;
    return reduce_logsumexp(stack({result, full_like(result, *options.initial)}), 0);
  });
}

}  // namespace weft
