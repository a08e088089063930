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

// `size` as a constant to divide by, or `otherwise` where it is 0 or not finite.
Node as_unit(const Node& size, const NodeOrNumber& otherwise) {
  const auto usable = [](const Exprs& a) { return where(a[0] > 0 && a[0] < INFINITY, a[0], a[1]); };
  return elementwise({"as_unit", DTypes::floats, usable}, {size, otherwise});
}

// What `x` is divided by, so that the largest power is 1. The norm does not depend on the choice,
// so no gradient flows through it.
Node unit_of_powers(const Node& x, const Axes& axes, double p, std::optional<double> initial) {
  const Node leading = p > 0 ? reduce_max(abs(x), axes, {true, initial.value_or(0)})
                             : reduce_min(abs(x), axes, {true, initial.value_or(INFINITY)});
  return as_unit(leading, 1);
}

// `(size / unit)^p`, also where the quotient is out of range, which its fourth root never is.
// Derivatives pass through a quotient of 1, so they are out of range only if the result's are.
Node power_of_ratio(const Node& size, const Node& unit, double p) {
  const Node own_unit = as_unit(size, unit);
  const Node ratio = own_unit / unit;
  const Node root = sqrt(sqrt(own_unit)) / sqrt(sqrt(unit));
  const Node fits = ratio > 0x1p-126 && ratio < 0x1p126;
  return pow(size / own_unit, p) * where(fits, pow(ratio, p), pow(root, 4 * p));
}

Node power_norm(const Node& x, const Axes& axes, double p, std::optional<double> initial,
                const KeepDims& keepdims) {
  const Node unit = unit_of_powers(x, axes, p, initial);
  const Node powers = p == 2 ? square(x / unit) : power_of_ratio(abs(x), unit, p);
  Node total = reduce_sum(powers, axes, {.keepdims = true});
  if (initial) total = total + power_of_ratio(full({}, *initial, x.dtype()), unit, p);

  // The derivatives of a norm of zeros are 0.
  const Node is_zero = total == 0;
  const Node safe_total = where(is_zero, 1, total);
  // For a small p, the root of the total alone may be out of range, but the unit's power is not.
  const Node root =
      std::abs(p) <= 0.5 ? pow(safe_total * pow(unit, p), 1 / p) : unit * pow(safe_total, 1 / p);
  const Node value = where(is_zero, p > 0 ? 0 : INFINITY, root);
  const Node outer = where(is_zero, 0, pow(safe_total, 1 / p - 1));
  const Node inner = p == 2 ? x / unit : chain(sign(x), power_of_ratio(abs(x), unit, p - 1));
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
