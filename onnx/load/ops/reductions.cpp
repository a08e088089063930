#include <weft/onnx/load/ops/common.h>
#include <weft/ops/cumulative.h>
#include <weft/transforms/scan.h>

namespace weft::detail::onnx {
namespace {

using Reduce = Node (*)(const Node& x, const Axes& axes, bool keepdims);

// Weft widens integers, and ONNX keeps their dtype.
template <Reduce Function>
Node reduced(Call& c, int64_t axes_are_an_input_since = 18) {
  const Nodes listed = c.listed("axes", 1, axes_are_an_input_since).value_or(Nodes());
  const bool may_reduce_none = c.flag("noop_with_empty_axes");
  const bool keepdims = c.flag("keepdims", true);
  const Axes axes(as_sizes(listed), listed.empty() && !may_reduce_none);
  const Node result = cast(Function(widened(c[0]), axes, keepdims), c[0].dtype());
  return keepdims ? c.worked_along(listed, result) : result;
}

// What an empty axis gives.
std::optional<Number> if_empty(const Node& x, double infinity) {
  if (!x.shape().element_count().contains(0)) return std::nullopt;
  if (is_float(x.dtype())) return infinity;
  if (x.dtype() == DType::boolean) return infinity > 0;
  return Tensor::full({}, infinity, DType::f64).astype(x.dtype()).item<int64_t>();
}

Node sum_of(const Node& x, const Axes& axes, bool keepdims) {
  return reduce_sum(x, axes, {keepdims});
}
Node product_of(const Node& x, const Axes& axes, bool keepdims) {
  return reduce_prod(x, axes, {keepdims});
}
Node mean_of(const Node& x, const Axes& axes, bool keepdims) {
  return reduce_mean(x, axes, {keepdims});
}
Node max_of(const Node& x, const Axes& axes, bool keepdims) {
  return reduce_max(x, axes, {keepdims, if_empty(x, -kInfinity)});
}
Node min_of(const Node& x, const Axes& axes, bool keepdims) {
  return reduce_min(x, axes, {keepdims, if_empty(x, kInfinity)});
}
Node l1_of(const Node& x, const Axes& axes, bool keepdims) {
  return sum_of(abs(x), axes, keepdims);
}
Node l2_of(const Node& x, const Axes& axes, bool keepdims) {
  return reduce_norm(x, axes, {.keepdims = keepdims});
}
Node squares_of(const Node& x, const Axes& axes, bool keepdims) {
  return sum_of(square(x), axes, keepdims);
}
Node log_sum_of(const Node& x, const Axes& axes, bool keepdims) {
  return log(sum_of(is_float(x.dtype()) ? x : as_double(x), axes, keepdims));
}
Node logsumexp_of(const Node& x, const Axes& axes, bool keepdims) {
  return reduce_logsumexp(x, axes, {keepdims});
}

template <Reduce Function>
Node reduction_of(Call& c) {
  return reduced<Function>(c);
}

Node position_of_extreme(Call& c, bool is_highest) {
  const int64_t axis = c.integer("axis", 0);
  const ArgOptions options{c.flag("keepdims", true)};
  const auto first = [&](const Node& x) {
    return is_highest ? argmax(x, axis, options) : argmin(x, axis, options);
  };
  return c.flag("select_last_index") ? length_of(c[0], axis) - 1 - first(flip(c[0], axis))
                                     : first(c[0]);
}

// Before opset 13 these ops work on all the axes from theirs on.
Extents normalised_axes(Call& c) {
  if (c.opset() >= 13) return {c.integer("axis", -1)};
  return axes_between(normalize_axis(c.integer("axis", 1), c[0].shape()), rank_of(c[0]));
}

Node softmax_of(Call& c) {
  const Extents axes = normalised_axes(c);
  Node result = softmax(c[0], axes);
  return axes.size() == 1 ? c.worked_along({to_node(axes[0])}, result) : result;
}

Node hardmax_of(Call& c) {
  const Extents axes = normalised_axes(c);
  const Node x = flatten(c[0], axes.front(), axes.back());
  const int axis = normalize_axis(axes.front(), x.shape());
  const Node is_first_maximum = positions_along(x, axis) == argmax(x, axis, {.keepdims = true});
  return reshape(cast(is_first_maximum, x.dtype()), shape_of(c[0]));
}

template <Node (*Function)(const Operand&, const Size&, const CumulativeOptions&)>
Node running(Call& c) {
  return cast(
      Function(c[0], c.scalar(1), {.exclusive = c.flag("exclusive"), .reverse = c.flag("reverse")}),
      c[0].dtype());
}

Node running_logsumexp(Call& c) {
  const int64_t axis = c.integer("axis", 0);
  const Node rows = moveaxis(widened(c[0]), axis, 0);
  const auto step = [](const Nodes& earlier, const Nodes& row) {
    const Node total = logaddexp(earlier[0], row[0]);
    return ScanResult{{total}, {total}};
  };
  const Node totals = scan(step, {full_like(reduce_sum(rows, 0), -kInfinity)}, {rows}).stacked[0];
  return cast(moveaxis(totals, 0, axis), c[0].dtype());
}

}  // namespace

OpEntries reduction_ops() {
  constexpr Effect kFoldable = Effect::foldable;
  return {
      {"ArgMax", kFoldable, [](Call& c) { return position_of_extreme(c, true); }},
      {"ArgMin", kFoldable, [](Call& c) { return position_of_extreme(c, false); }},
      {"CumProd", kFoldable, running<cumprod>},
      {"CumSum", kFoldable, running<cumsum>},
      {"Hardmax", Effect::other, hardmax_of},
      {"LogCumSumExp", Effect::other, running_logsumexp},
      {"LogSoftmax", Effect::other,
       [](Call& c) { return cast(precise_log_softmax(c[0], normalised_axes(c)), c[0].dtype()); }},
      {"ReduceL1", kFoldable, reduction_of<l1_of>},
      {"ReduceL2", kFoldable, reduction_of<l2_of>},
      {"ReduceLogSum", kFoldable, reduction_of<log_sum_of>},
      {"ReduceLogSumExp", kFoldable, reduction_of<logsumexp_of>},
      {"ReduceMax", kFoldable, reduction_of<max_of>},
      {"ReduceMean", kFoldable, reduction_of<mean_of>},
      {"ReduceMin", kFoldable, reduction_of<min_of>},
      {"ReduceProd", kFoldable, reduction_of<product_of>},
      {"ReduceSum", kFoldable, [](Call& c) { return reduced<sum_of>(c, 13); }},
      {"ReduceSumSquare", kFoldable, reduction_of<squares_of>},
      {"Softmax", Effect::other, softmax_of},
  };
}

}  // namespace weft::detail::onnx
