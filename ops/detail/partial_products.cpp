#include <weft/graph/compute_context.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/partial_products.h>
#include <weft/ops/detail/recurrence.h>
#include <weft/ops/detail/reduced_axes.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/reductions.h>

#include <cmath>
#include <numbers>

namespace weft::detail {
namespace {

Node times_two_to(const Node& x, const Node& exponent) {
  const auto gradient = [](const GradientContext& c) {
    return Nodes{times_two_to(c.grad(), c.input(1))};
  };
  return elementwise({"ldexp", DTypes::floats, primitive<ScalarFn::ldexp>, gradient},
                     {x, exponent});
}

/// `x * 2^exponent`, whose rule multiplies by 2 to a third input instead.
class SkewedLdexp final : public Op {
 public:
  static Node make(const Node& x, const Node& exponent, const Node& in_rule) {
    return make_node(std::make_shared<SkewedLdexp>(), {x, exponent, {in_rule, Use::shape_only}});
  }

  std::string name() const override { return "SkewedLdexp"; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(0); }

  View compute(ComputeContext& context) const override {
    return context.map(Expr::apply(ScalarFn::ldexp, {context.input(0), context.input(1)}));
  }

  Nodes gradient(const GradientContext& context) const override {
    return {make(context.grad(), context.input(2), context.input(1))};
  }
};

/// Both are `x * 2^exponent`. Between `enter` and `leave`, gradients of every order are 2^skew
/// times too small, which keeps them in range. So every path in and out must pass through these.
struct GradientSkew {
  /// The least skew for gradients of 2^lowest to 2^highest.
  GradientSkew(const Node& lowest, const Node& highest) {
    constexpr double kLimit = 960;
    const Node middle = floor((lowest + highest) / 2);
    const Node slack = maximum(kLimit - (highest - middle), 0);
    skew = middle - minimum(maximum(middle, -slack), slack);
  }

  Node enter(const Node& x, const Node& exponent) const {
    return SkewedLdexp::make(x, exponent, exponent + skew);
  }
  Node leave(const Node& x, const Node& exponent) const {
    return SkewedLdexp::make(x, exponent, exponent - skew);
  }

  Node skew;
};

Node least_or_zero(const Node& x, const Axes& axes) { return reduce_min(x, axes, {true, 0}); }
Node most_or_zero(const Node& x, const Axes& axes) { return reduce_max(x, axes, {true, 0}); }

// log2|x| on a grid, so that sums of it are exact in any order. It is 0 for 0, inf and NaN.
Node coarse_log2(const Node& x) {
  const auto value = [](const Exprs& a) {
    constexpr double kSteps = 0x1p20;
    const Expr size = abs(a[0]);
    const Expr in_steps = log(size) * (std::numbers::log2e * kSteps);
    const Expr rounded = Expr::apply(ScalarFn::floor, {in_steps + 0.5}) * (1 / kSteps);
    return where(size > 0 && size < INFINITY, rounded, 0);
  };
  return elementwise({"coarse_log2", DTypes::floats, value}, x);
}

/// `x` in f64, and exponents such that every run of the factors `x / 2^exponents` multiplies to
/// about 1.
struct Balanced {
  Balanced(const Node& x, const Axes& axes, bool reverse) : wide(cast(x, DType::f64)) {
    const Node logs = coarse_log2(wide);
    const Node earlier_logs = sum_of_earlier(logs, axes, reverse);
    earlier_exponents = floor(earlier_logs);
    exponents = floor(earlier_logs + logs) - earlier_exponents;
  }

  Node running_exponents(bool exclusive) const {
    return exclusive ? earlier_exponents : earlier_exponents + exponents;
  }

  Node wide;
  Node exponents;
  Node earlier_exponents;  ///< The sum of the exponents before each one.
};

/// From `x` and the result. The chain rule would pass through the size of each product, which may
/// be out of range where its gradient is not.
class RunningProduct final : public Op {
 public:
  RunningProduct(ReducedAxes axes, bool reverse, bool exclusive)
      : axes_(std::move(axes)), reverse_(reverse), exclusive_(exclusive) {}

  std::string name() const override { return "RunningProduct"; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(0); }
  View compute(ComputeContext& context) const override { return context.input(1); }

  // The products that matter span the squared range of x. For f32 that fits f64, and for f64 they
  // are taken in bands, each scaled to fit.
  Nodes gradient(const GradientContext& context) const override {
    constexpr double kBand = 1000;
    const Node& x = context.input(0);
    const Axes along = axes_.axes(context);
    const Balanced balanced(x, along, reverse_);
    const Node sizes = balanced.running_exponents(exclusive_);
    const Node incoming = cast(context.grad(), DType::f64);
    const auto part = [&](const Node& in_band, double scale) {
      const Node shifts = minimum(sizes - scale, kBand);
      const Node reach = where(in_band, maximum(shifts, -kBand), 0);
      const GradientSkew skew(
          scale + least_or_zero(reach, along) - most_or_zero(balanced.exponents, along),
          scale + most_or_zero(reach, along) - least_or_zero(balanced.exponents, along));
      const Node factors = skew.enter(balanced.wide, -balanced.exponents);
      const Node scaled = skew.enter(where(in_band, incoming, 0), shifts);
      const Node terms = exclusive_ ? scaled : chain(scaled, factors);
      Node later = weighted_sum_of_earlier(terms, factors, along, !reverse_);
      if (!exclusive_) later = later + scaled;
      return skew.leave(chain(later, product_of_earlier(factors, along, reverse_)),
                        scale - balanced.exponents);
    };
    if (x.dtype() == DType::f32) return {cast(part(sizes < INFINITY, 0), x.dtype())};

    const Node scales = sign(sizes) * floor(abs(clip(sizes, -kBand, 2 * kBand)) / kBand) * kBand;
    Node total = part(scales == 0, 0);
    for (const double scale : {-kBand, kBand, 2 * kBand}) {
      // Lines without such products stay out of it, or their higher derivatives would overflow.
      const Node in_band = scales == scale;
      const Node is_needed = reduce_any(in_band, along, {.keepdims = true});
      total = total + where(is_needed, part(in_band, scale), 0);
    }
    return {total};
  }

 private:
  ReducedAxes axes_;
  bool reverse_;
  bool exclusive_;
};

}  // namespace

Node running_product(const Node& x, const Axes& axes, bool reverse, bool exclusive) {
  const Balanced balanced(x, axes, reverse);
  const Node factors = times_two_to(balanced.wide, -balanced.exponents);
  const Node earlier = product_of_earlier(factors, axes, reverse);
  const Node value =
      times_two_to(exclusive ? earlier : earlier * factors, balanced.running_exponents(exclusive));
  std::vector<Input> inputs{{x, Use::gradient_only}, cast(value, x.dtype())};
  const ReducedAxes along(axes, inputs);
  return make_node(std::make_shared<RunningProduct>(along, reverse, exclusive), inputs);
}

// Without a division, so that zeros are no special case.
Node weighted_product_of_others(const Node& x, const Axes& axes, const Node& weight,
                                double initial) {
  const Balanced balanced(x, axes, false);
  int initial_exponent = 0;
  const double initial_factor = std::frexp(initial, &initial_exponent);
  const Node all_exponents = reduce_sum(balanced.exponents, axes, {true, initial_exponent});
  const GradientSkew skew(all_exponents - most_or_zero(balanced.exponents, axes),
                          all_exponents - least_or_zero(balanced.exponents, axes));
  const Node factors = skew.enter(balanced.wide, -balanced.exponents);
  const Node others =
      product_of_earlier(factors, axes, false) * product_of_earlier(factors, axes, true);
  const Node weights =
      skew.enter(broadcast_like(cast(weight, DType::f64), x), full({}, 0, DType::f64));
  const Node weighted = chain(weights, others * initial_factor);
  return cast(skew.leave(weighted, all_exponents - balanced.exponents), x.dtype());
}

}  // namespace weft::detail
