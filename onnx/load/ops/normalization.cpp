#include <weft/onnx/format/element_types.h>
#include <weft/onnx/load/ops/common.h>

namespace weft::detail::onnx {
namespace {

NormalizationOptions epsilon_of(Call& c) { return {c.real("epsilon", 1e-5F)}; }

// A parameter may have another float dtype than the input.
Node parameter(Call& c, size_t input) {
  return c.has(input) ? cast(c[input], arithmetic_dtype(c[0].dtype())) : Node();
}

Nodes batch_normalised(Call& c) {
  if (!c.flag("spatial", true)) fail("spatial = 0 is not supported");
  const Node x = rank_of(c[0]) == 1 ? expand_dims(c[0], 1) : c[0];
  const NormalizationOptions options = epsilon_of(c);
  const double momentum = c.real("momentum", 0.9F);
  const auto normalised = [&](const Node& mean, const Node& variance) {
    const Node y = batch_norm(x, mean, variance, parameter(c, 1), parameter(c, 2), options);
    return rank_of(c[0]) == 1 ? squeeze(y, 1) : y;
  };
  const bool is_training = c.opset() >= 14 ? c.flag("training_mode") : c.wants(1);
  if (!is_training) return {normalised(parameter(c, 3), parameter(c, 4))};
  const Node mean = reduce_mean(widened(x), Axes::except(1));
  const Node variance = reduce_var(widened(x), Axes::except(1));
  const auto moved = [&](size_t input, const Node& latest) {
    return cast(parameter(c, input) * momentum + latest * (1 - momentum), c[input].dtype());
  };
  return {normalised(mean, variance), moved(3, mean), moved(4, variance)};
}

// With a gain of any shape that broadcasts, which Weft's norms do not take.
template <class Normalise>
Node over_axes_from(Call& c, int axis, const Normalise& normalise) {
  const Node x = widened(c[0]);
  const Node y =
      axis + 1 == rank_of(x) ? normalise(x) : reshape(normalise(flatten(x, axis)), shape_of(x));
  return y * parameter(c, 1);
}

Nodes layer_normalised(Call& c) {
  const Node x = widened(c[0]);
  const int axis = normalize_axis(c.integer("axis", -1), x.shape());
  const NormalizationOptions options = epsilon_of(c);
  const Shape inner = with_axes_replaced(x.shape(), 0, axis, {});
  const auto fits = [&](size_t input) {
    return !c.has(input) || (inner.is_fixed() && c[input].shape() == inner);
  };
  Node y;
  if (fits(1) && fits(2)) {
    y = layer_norm(x, parameter(c, 1), parameter(c, 2), options);
  } else {
    y = over_axes_from(c, axis,
                       [&](const Node& rows) { return layer_norm(rows, {}, {}, options); });
    if (c.has(2)) y = y + parameter(c, 2);
  }
  const Extents axes = axes_between(axis, rank_of(x));
  const DType stash = dtype_for_type(c.integer("stash_type", type_for_dtype(DType::f32)));
  return {cast(y, c[0].dtype()), cast(reduce_mean(x, axes, {.keepdims = true}), stash),
          cast(rsqrt(reduce_var(x, axes, {.keepdims = true}) + options.eps), stash)};
}

Node rms_normalised(Call& c) {
  c.ignore({"stash_type"});
  const int axis = normalize_axis(c.integer("axis", -1), c[0].shape());
  return cast(
      over_axes_from(c, axis, [&](const Node& rows) { return rms_norm(rows, {}, epsilon_of(c)); }),
      c[1].dtype());
}

// Before opset 21, the parameters have a value for each group.
Node group_normalised(Call& c) {
  c.ignore({"stash_type"});
  const auto per_channel = [&](size_t input) {
    const Node channels = length_of(c[0], 1);
    return c.opset() >= 21
               ? parameter(c, input)
               : gather(parameter(c, input), arange(channels) * length_of(c[input], 0) / channels);
  };
  return group_norm(c[0], c.required<int64_t>("num_groups"), per_channel(1), per_channel(2),
                    epsilon_of(c));
}

Node instance_normalised(Call& c) {
  return group_norm(c[0], c[1].shape()[0].value(), parameter(c, 1), parameter(c, 2), epsilon_of(c));
}

Node unit_length(Call& c) {
  return in_arithmetic_dtype(c[0], [&](const Node& x) {
    const Node norm =
        reduce_norm(x, c.integer("axis", -1), {.keepdims = true, .ord = c.integer("p", 2)});
    return x / where(norm == 0, 1, norm);
  });
}

Node standardised(Call& c) {
  const Extents listed = c.get("axes", Extents{0, 2, 3});
  const Axes axes = listed.empty() ? Axes::all() : listed;
  return in_arithmetic_dtype(c[0], [&](const Node& x) {
    const Node deviation = reduce_std(x, axes, {.keepdims = true});
    return (x - reduce_mean(x, axes, {.keepdims = true})) / (deviation + c.real("epsilon", 1e-9F));
  });
}

Node locally_normalised(Call& c) {
  const int64_t size = c.required<int64_t>("size");
  if (size < 1) fail("its size cannot be {}", size);
  return in_arithmetic_dtype(with_rank_in(c[0], 2), [&](const Node& x) {
    std::vector<PadWidth> widths(rank_of(x));
    widths[1] = {(size - 1) / 2, size / 2};
    const Node neighbours = expand_dims(arange(length_of(x, 1)), 1) + arange(size);
    const Node mean = reduce_mean(gather(pad(square(x), widths), neighbours, 1), 2);
    return x * pow(c.real("bias", 1) + c.real("alpha", 1e-4F) * mean, -c.real("beta", 0.75F));
  });
}

}  // namespace

OpEntries normalization_ops() {
  constexpr Effect kOther = Effect::other;
  return {
      {"BatchNormalization", kOther, batch_normalised, {}, {3, 4}},
      {"GroupNormalization", kOther, group_normalised},
      {"InstanceNormalization", kOther, instance_normalised},
      {"LRN", kOther, locally_normalised},
      {"LayerNormalization", kOther, layer_normalised},
      {"LpNormalization", kOther, unit_length},
      {"MeanVarianceNormalization", kOther, standardised},
      {"RMSNormalization", kOther, rms_normalised},
  };
}

}  // namespace weft::detail::onnx
