#include <weft/graph/compute_context.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/moments.h>
#include <weft/ops/detail/reduced_axes.h>
#include <weft/ops/detail/squares.h>
#include <weft/ops/reductions.h>

namespace weft::detail {
namespace {

/// From `x` and its standard deviation. Where the first value lies far from 0 it stands for all.
class ShiftToZero final : public Op {
 public:
  explicit ShiftToZero(ReducedAxes axes) : axes_(std::move(axes)) {}

  std::string name() const override { return "ShiftToZero"; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(1); }

  View compute(ComputeContext& context) const override {
    constexpr double kFarInDeviations = 4;
    View first = context.input(0);
    if (first.size() == 0) return context.map(0);
    const std::vector<bool> mask = *axes_.mask(context.types());
    for (int axis = 0; axis < first.rank(); ++axis) {
      if (mask[axis]) first = first.slice(axis, 0, 1);
    }
    const Expr is_far = abs(Expr(first)) > Expr(context.input(1)) * kFarInDeviations;
    return context.map(where(is_far, Expr(first) * -kHeadroom, 0));
  }

  // The offset makes up for any shift, so it counts as a constant.
  std::vector<Node> gradient(const GradientContext& /*context*/) const override { return {}; }

 private:
  ReducedAxes axes_;
};

}  // namespace

Moments central_moments(const Node& x, const Axes& axes) {
  const Node deviation = reduce_std(x, axes, {.keepdims = true});
  std::vector<Input> inputs{x, deviation};
  const ReducedAxes along(axes, inputs);
  const Node shift = make_node(std::make_shared<ShiftToZero>(along), inputs);
  return {deviation, shift, reduce_mean(x * kHeadroom + shift, axes, {.keepdims = true})};
}

Moments moments_about_zero(const Node& x, const Axes& axes) {
  const Node count = cast(reduced_count(x, axes), x.dtype());
  return {divided_squares(x, axes, count, {.takes_root = true, .keepdims = true})};
}

}  // namespace weft::detail
