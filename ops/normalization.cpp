#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/batch_statistics.h>
#include <weft/ops/detail/reduced_axes.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/math.h>
#include <weft/ops/normalization.h>
#include <weft/ops/reductions.h>
#include <weft/ops/sizes.h>

namespace weft {

using namespace detail;

namespace {

/// `(x - mean) * scale`, where both are statistics of `x`. Its one rule covers all three paths to
/// `x` with two reductions, and needs only the result. Without axes the statistics are a batch's,
/// and the last input is their count.
class Normalize final : public Op {
 public:
  Normalize(std::optional<ReducedAxes> axes, bool centres)
      : axes_(std::move(axes)), centres_(centres) {}

  std::string name() const override { return "Normalize"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const Expr x = context.input(0);
    return context.map((centres_ ? x - context.input(2) : x) * context.input(1));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const auto mean = [&](const Node& x) {
      return axes_ ? reduce_mean(x, axes_->axes(context), {.keepdims = true})
                   : channel_mean(x, context.input(3));
    };
    const Node& g = context.grad();
    const Node& y = context.output();
    return {((centres_ ? g - mean(g) : g) - y * mean(g * y)) * context.input(1)};
  }

 private:
  std::optional<ReducedAxes> axes_;
  bool centres_;
};

Node inverse_root(const Node& variance, const NormalizationOptions& options) {
  if (!(options.eps >= 0)) fail("eps cannot be {}", options.eps);
  return rsqrt(variance + options.eps);
}

Node normalized(const Node& x, const Axes& axes, bool centres,
                const NormalizationOptions& options) {
  const Node spread = centres ? reduce_var(x, axes, {.keepdims = true})
                              : reduce_mean(square(x), axes, {.keepdims = true});
  std::vector<Input> inputs{x, inverse_root(spread, options)};
  if (centres) inputs.emplace_back(reduce_mean(x, axes, {.keepdims = true}));
  const ReducedAxes along(axes, inputs);
  return make_node(std::make_shared<Normalize>(along, centres), inputs);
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
  return call("layer_norm", x.location,
              [&] { return over_last_axes(x, gain, bias, true, options); });
}

Node rms_norm(const Operand& x, const Node& gain, const NormalizationOptions& options) {
  return call("rms_norm", x.location, [&] { return over_last_axes(x, gain, {}, false, options); });
}

Node detail::normalize_batch(const Node& x, const BatchStatistics& statistics, const Node& gain,
                             const Node& bias, const NormalizationOptions& options) {
  return in_arithmetic_dtype(x, [&](const Node& wide) {
    const Node y = make_node(
        std::make_shared<Normalize>(std::nullopt, true),
        {wide, inverse_root(statistics.variance, options), statistics.mean, statistics.count});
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
    return in_arithmetic_dtype(x, [&](const Node& wide) {
      const Node y = (wide - fit(mean, "mean")) * inverse_root(fit(variance, "variance"), options);
      return affine(y, gain, bias, fit);
    });
  });
}

}  // namespace weft
