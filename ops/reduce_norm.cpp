#include <weft/graph/format.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/reduction_op.h>
#include <weft/ops/detail/squares.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>

#include <cmath>

namespace weft {

using namespace detail;

namespace {

/// A norm from `x`, the norm with its axes kept, and its slopes at `x`. The slopes are given
/// because the chain rule would multiply by the unit before it divides by it, and could overflow
/// there.
class PowerNorm final : public Reduction {
 public:
  using Reduction::Reduction;

  std::string name() const override { return "PowerNorm"; }

  View compute(ComputeContext& context) const override {
    return context.reshape(context.input(1), context.output_dims());
  }

  Nodes gradient(const GradientContext& context) const override {
    return {chain(spread(context, context.grad()), context.input(2))};
  }
};

// What `x` is divided by, so that the largest power is 1. The norm does not depend on the choice,
// so no gradient flows through it.
Node unit_of_powers(const Node& x, const Axes& axes, double p, std::optional<double> initial) {
  // Such powers stay far within the range, where the quotients might leave it.
  if (std::abs(p) <= 0.5) return full({}, 1, x.dtype());
  const Node leading = p > 0 ? reduce_max(abs(x), axes, {true, initial.value_or(0)})
                             : reduce_min(abs(x), axes, {true, initial.value_or(INFINITY)});
  const auto usable = [](const Exprs& a) { return where(a[0] > 0 && a[0] < INFINITY, a[0], 1); };
  return elementwise({"unit_of_powers", DTypes::floats, usable}, leading);
}

Node power_norm(const Node& x, const Axes& axes, double p, std::optional<double> initial,
                const KeepDims& keepdims) {
  const Node unit = unit_of_powers(x, axes, p, initial);
  const Node ratios = abs(x) / unit;
  Node total = reduce_sum(p == 2 ? square(x / unit) : pow(ratios, p), axes, {.keepdims = true});
  if (initial) total = total + pow(*initial / unit, p);

  // The derivatives of a norm of zeros are 0.
  const Node is_zero = total == 0;
  const Node safe_total = where(is_zero, 1, total);
  const Node value = where(is_zero, p > 0 ? 0 : INFINITY, unit * pow(safe_total, 1 / p));
  const Node outer = where(is_zero, 0, pow(safe_total, 1 / p - 1));
  const Node inner = p == 2 ? x / unit : chain(sign(x), pow(ratios, p - 1));
  const Node slopes = where(isinf(x) && isinf(value), sign(x), chain(outer, inner));

  std::vector<Input> inputs{{x, Use::gradient_only}, value, {slopes, Use::shape_only}};
  const ReducedAxes along(axes, inputs);
  return make_node(std::make_shared<PowerNorm>(Reducer::sum, along, keepdims), inputs);
}

Node vector_norm(const Node& x, const Axes& axes, const NormOptions& options) {
  require_dtype(x.dtype(), DTypes::floats);
  const auto p = options.ord.as<double>();
  if (std::isnan(p)) fail("ord cannot be NaN");
  const KeepDims& keepdims = options.keepdims;
  std::optional<double> initial;
  if (options.initial) initial = std::abs(options.initial->as<double>());

  if (p == -INFINITY) return reduce_min(abs(x), axes, {keepdims, initial});
  if (p == INFINITY) return reduce_max(abs(x), axes, {keepdims, initial.value_or(0)});
  if (p == 1) return reduce_sum(abs(x), axes, {keepdims, initial});
  if (p == 0) {
    if (initial) initial = *initial != 0 ? 1 : 0;
    return reduce_sum(cast(x != 0, x.dtype()), axes, {keepdims, initial});
  }
  if (p != 2 || initial) return power_norm(x, axes, p, initial, keepdims);
  return divided_squares(x, axes, full({}, 1, x.dtype()),
                         {.takes_root = true, .keepdims = keepdims});
}

}  // namespace

Node reduce_norm(const Operand& x, const Axes& axes, const NormOptions& options) {
  return reduction("reduce_norm", x, options.dtype, DType::f64,
                   [&](const Node& wide) { return vector_norm(wide, axes, options); });
}

}  // namespace weft
