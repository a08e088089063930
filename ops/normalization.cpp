#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/batch_statistics.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/reduced_axes.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/detail/sum_over_ranks.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/normalization.h>
#include <weft/ops/reductions.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>

#include <cmath>

namespace weft {

using namespace detail;

namespace {

/// What the two ops of a normalisation share. Their inputs are `x`, one statistic, the number of
/// values in each statistic and, if they centre, the shift and the offset of `Moments`.
struct Normalization {
  ReducedAxes axes;
  bool centres;
  bool spans_ranks;

  Node total(const Node& own) const { return spans_ranks ? sum_over_ranks(own) : own; }

  Moments moments(const GradientContext& context) const {
    return centres ? Moments{{}, context.input(3), context.input(4)} : Moments{};
  }
};

template <class NormalizationOp, class... Settings>
Node make_normalization(std::vector<Input> inputs, const Moments& moments, const Axes& axes,
                        bool spans_ranks, Settings... settings) {
  const bool centres = moments.shift.has_value();
  if (centres) inputs.insert(inputs.end(), {moments.shift, moments.offset});
  const Normalization setup{ReducedAxes(axes, inputs), centres, spans_ranks};
  return make_node(std::make_shared<NormalizationOp>(setup, settings...), inputs);
}

/// `(x - mean) * kHeadroom * scale`, where the statistic is the scale. Its one rule covers all
/// paths to `x` with two reductions, and needs only the result.
class Normalize final : public DescribedOp {
 public:
  Normalize(Normalization setup, double eps) : setup_(std::move(setup)), eps_(eps) {}

  std::string name() const override { return "Normalize"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const Expr x = Expr(context.input(0)) * kHeadroom;
    const View& scale = context.input(1);
    if (!setup_.centres) return context.map(x * scale);
    const View bias = context.map(scale.dims, -Expr(context.input(4)) * scale);
    return context.map((x + context.input(3)) * scale + bias);
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const Axes axes = setup_.axes.axes(context);
    const auto mean = [&](const Node& x) {
      Node own = reduce_mean(x, axes, {.keepdims = true});
      if (!setup_.spans_ranks) return own;
      const Node share = cast(reduced_count(x, axes), x.dtype()) / context.input(2);
      return sum_over_ranks(where(share > 0, own, 0) * share);
    };
    // The headroom comes first, where it also keeps the product and the differences in range.
    const Node g = context.grad() * kHeadroom;
    const Node& y = context.output();
    return {((setup_.centres ? g - mean(g) : g) - y * mean(g * y)) * context.input(1)};
  }

  Description describe(const Node& node) const override {
    const Axes axes = setup_.axes.axes(node);
    Node x = node.inputs()[0];
    if (setup_.centres) x = x - reduce_mean(x, axes, {.keepdims = true});
    return described::As{x / sqrt(reduce_mean(square(x), axes, {.keepdims = true}) + eps_)};
  }

 private:
  Normalization setup_;
  double eps_;
};

/// `1 / (sqrt(variance + eps) * kHeadroom)`, where the statistic is the standard deviation, since
/// the variance may not fit. Its rule bypasses that, which has a kink at 0.
class NormalizingScale final : public Op {
 public:
  NormalizingScale(Normalization setup, double eps) : setup_(std::move(setup)), eps_(eps) {}

  std::string name() const override { return "NormalizingScale"; }
  TensorType infer_shape(const ShapeContext& context) const override { return context.type(1); }

  View compute(ComputeContext& context) const override {
    const Expr deviation = context.input(1);
    const Expr larger = maximum(deviation, std::sqrt(eps_));
    const Expr ratio = minimum(deviation, std::sqrt(eps_)) / larger;
    return context.map(1 / kHeadroom / (larger * sqrt(ratio * ratio + 1)));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node& scale = context.output();
    const Node& count = context.input(2);
    const Node y =
        make_normalization<Normalize>({context.input(0), scale, count}, setup_.moments(context),
                                      setup_.axes.axes(context), setup_.spans_ranks, eps_);
    return {setup_.total(context.grad()) * scale * (-kHeadroom / count) * scale * y};
  }

 private:
  Normalization setup_;
  double eps_;
};

double checked_eps(const NormalizationOptions& options) {
  if (!(options.eps >= 0)) fail("eps cannot be {}", options.eps);
  return options.eps;
}

Node normalized_by(const Node& x, const Moments& moments, const Node& count, const Axes& axes,
                   bool spans_ranks, const NormalizationOptions& options) {
  const Node scale =
      make_normalization<NormalizingScale>({{x, Use::gradient_only}, moments.deviation, count},
                                           moments, axes, spans_ranks, checked_eps(options));
  return make_normalization<Normalize>({x, scale, count}, moments, axes, spans_ranks, options.eps);
}

Node normalized(const Node& x, const Axes& axes, bool centres,
                const NormalizationOptions& options) {
  const Moments moments = centres ? central_moments(x, axes) : moments_about_zero(x, axes);
  return normalized_by(x, moments, cast(reduced_count(x, axes), x.dtype()), axes, false, options);
}

Node widened(const Node& parameter, const Node& x) {
  require_dtype(x.dtype(), DTypes::floats);
  const DType wide = arithmetic_dtype(x.dtype());
  if (parameter.dtype() != wide) require_same_dtype(x.dtype(), parameter.dtype());
  return cast(parameter, wide);
}

// `fit` checks a parameter, and makes it broadcast against the input.
template <class Fit>
Node affine(Node y, const Node& gain, const Node& bias, const Fit& fit) {
  if (gain.has_value()) y = y * fit(gain, "gain");
  return bias.has_value() ? y + fit(bias, "bias") : y;
}

struct PerChannel {
  Node operator()(const Node& parameter, const char* what) const {
    return reshape_by({widened(parameter, x), {x, Use::shape_only}}, [what](const ShapeContext& c) {
      const Shape& whole = c.shape(1);
      if (!whole.has_rank()) return whole;
      if (!unify(c.shape(0), {whole[1]})) {
        fail("the {} {} does not have one value for each channel of {}", what, c.shape(0), whole);
      }
      return with_length(std::vector<Dim>(whole.rank() - 1, 1), 0, whole[1]);
    });
  }

  const Node& x;
};

Axes last_axes(const Node& parameter) {
  if (!parameter.has_value()) return -1;
  const Node rank = dim(shape_of(parameter), 0);
  if (!parameter.shape().has_rank()) return arange(-rank, 0);
  Extents axes;
  for (int axis = -parameter.shape().rank(); axis < 0; ++axis) axes.push_back(axis);
  return axes;
}

Node over_last_axes(const Node& x, const Node& gain, const Node& bias, bool centres,
                    const NormalizationOptions& options) {
  require_dtype(x.dtype(), DTypes::floats);
  const Node& first = gain.has_value() ? gain : bias;
  const auto fit = [&](const Node& parameter, const char* what) {
    const Node same = shaped_as(widened(parameter, x), first, fmt::format("the {}", what));
    return require_shape({same, {x, Use::shape_only}}, [what](const ShapeContext& context) {
      const Shape& own = context.shape(0);
      const Shape& whole = context.shape(1);
      if (!own.has_rank() || !whole.has_rank()) return own;
      const int others = whole.rank() - own.rank();
      if (others < 0 || own.rank() == 0 || !unify(own, with_axes_replaced(whole, 0, others, {}))) {
        fail("the {} {} does not match the last axes of {}", what, own, whole);
      }
      return own;
    });
  };
  if (first.has_value()) fit(first, gain.has_value() ? "gain" : "bias");
  return in_arithmetic_dtype(x, [&](const Node& wide) {
    return affine(normalized(wide, last_axes(first), centres, options), gain, bias, fit);
  });
}

}  // namespace

Node layer_norm(const Operand& x, const Node& gain, const Node& bias,
                const NormalizationOptions& options) {
  return call("layer_norm", x.location, [&] {
    Node y = over_last_axes(x, gain, bias, true, options);
    if (!gain.has_value()) return y;
    return described_as(
        y, bias.has_value() ? std::vector<Node>{x, gain, bias} : std::vector<Node>{x, gain},
        [options](std::span<const Node> all) {
          return described::LayerNorm{all[0], all[1], all.size() > 2 ? all[2] : Node(),
                                      options.eps};
        });
  });
}

Node rms_norm(const Operand& x, const Node& gain, const NormalizationOptions& options) {
  return call("rms_norm", x.location, [&] { return over_last_axes(x, gain, {}, false, options); });
}

Node group_norm(const Operand& x, int64_t groups, const Node& gain, const Node& bias,
                const NormalizationOptions& options) {
  return call("group_norm", x.location, [&] {
    require_dtype(x.dtype(), DTypes::floats);
    if (groups < 1) fail("groups cannot be {}", groups);
    const Node checked = require_shape({x}, [groups](const ShapeContext& context) {
      const Shape& shape = context.shape(0);
      if (!shape.has_rank()) return shape;
      if (shape.rank() < 2) fail("the input {} is not (batch, channels, ...)", shape);
      if (shape[1].is_fixed() && shape[1].value() % groups != 0)
        fail("groups = {} does not divide the channels of {}", groups, shape);
      return shape;
    });
    return in_arithmetic_dtype(checked, [&](const Node& wide) {
      const Node grouped = unflatten(wide, 1, {groups, dim(x, 1) / groups});
      const Node y = normalized(grouped, Axes::except({0, 1}), true, options);
      return affine(reshape_like(y, x), gain, bias, PerChannel{x});
    });
  });
}

Node detail::normalize_batch(const Node& x, const BatchStatistics& statistics, const Node& gain,
                             const Node& bias, const NormalizationOptions& options) {
  return in_arithmetic_dtype(x, [&](const Node& wide) {
    const Node y =
        normalized_by(wide, statistics.moments, statistics.count, Axes::except(1), true, options);
    return affine(y, gain, bias, PerChannel{x});
  });
}

Node batch_norm(const Operand& x, const Node& mean, const Node& variance, const Node& gain,
                const Node& bias, const NormalizationOptions& options) {
  return call("batch_norm", x.location, [&] {
    require_dtype(x.dtype(), DTypes::floats);
    if (mean.has_value() != variance.has_value()) fail("give both mean and variance, or neither");
    if (!mean.has_value()) {
      return normalize_batch(x, BatchStatistics(cast(x, arithmetic_dtype(x.dtype()))), gain, bias,
                             options);
    }
    const PerChannel fit{x};
    Node result = in_arithmetic_dtype(x, [&](const Node& wide) {
      const Node centred = wide * kHeadroom - fit(mean, "mean") * kHeadroom;
      const Node inverse = rsqrt(fit(variance, "variance") + checked_eps(options)) / kHeadroom;
      return affine(centred * affine(inverse, gain, {}, fit), {}, bias, fit);
    });
    if (!gain.has_value() || !bias.has_value()) return result;
    return described_as(
        result, {x, gain, bias, mean, variance}, [options](std::span<const Node> all) {
          return described::BatchNorm{all[0], all[1], all[2], all[3], all[4], options.eps};
        });
  });
}

}  // namespace weft
