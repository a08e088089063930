#include <weft/onnx/load/ops/windows.h>
#include <weft/ops/convolution.h>

namespace weft::detail::onnx {
namespace {

Pair pair_of(const Extents& x) { return {x[0], x[1]}; }
Triple triple_of(const Extents& x) { return {x[0], x[1], x[2]}; }

Windows windows_of_weight(Call& c) {
  const Shape& weight = with_rank_in(c[1], 3, 5).shape();
  Extents sizes;
  for (int axis = 2; axis < weight.rank(); ++axis)
    sizes.push_back(weight[axis].is_fixed() ? weight[axis].value() : Windows::kDynamic);
  return {c, c[0], sizes};
}

// A half type is rounded once, after the bias.
Node with_bias(Call& c, const Node& y) {
  return cast(c.has(2) ? y + along(widened(c[2]), 1, rank_of(y)) : y, c[0].dtype());
}

Node convolved(Call& c) {
  const Windows windows = windows_of_weight(c);
  const std::optional<Extents> even = windows.even_padding();
  const Node x = widened(even ? c[0] : with_spatial_padding(c[0], windows.before, windows.after));
  const Node w = widened(c[1]);
  const Extents& s = windows.strides;
  const Extents p = even.value_or(Extents(windows.count()));
  const Extents& d = windows.dilations;
  const int64_t groups = c.integer("group", 1);
  if (windows.count() == 1) return with_bias(c, conv1d(x, w, {s[0], p[0], d[0], groups}));
  if (windows.count() == 2)
    return with_bias(c, conv2d(x, w, {pair_of(s), pair_of(p), pair_of(d), groups}));
  return with_bias(c, conv3d(x, w, {triple_of(s), triple_of(p), triple_of(d), groups}));
}

Node spread_out(Call& c, const Windows& windows, const Extents& p, const Extents& extra) {
  const Node x = widened(c[0]);
  const Node w = widened(c[1]);
  const Extents& s = windows.strides;
  const Extents& d = windows.dilations;
  const int64_t groups = c.integer("group", 1);
  if (windows.count() == 1) return conv_transpose1d(x, w, {s[0], p[0], extra[0], groups, d[0]});
  if (windows.count() == 2)
    return conv_transpose2d(x, w, {pair_of(s), pair_of(p), pair_of(extra), groups, pair_of(d)});
  return conv_transpose3d(x, w,
                          {triple_of(s), triple_of(p), triple_of(extra), groups, triple_of(d)});
}

Node convolved_backwards(Call& c) {
  Windows windows = windows_of_weight(c);
  const int count = windows.count();
  const Extents extra = settings_of(c, "output_padding", count, 0);
  const auto* shape = c.find<Extents>("output_shape");
  if (shape != nullptr && std::ssize(*shape) != count && std::ssize(*shape) != count + 2)
    fail("its output_shape has {} lengths for {} axes", shape->size(), count);
  for (int axis = 0; axis < count && (shape != nullptr || windows.auto_pad.starts_with("SAME"));
       ++axis) {
    const Node length = length_of(c[0], axis + 2);
    const Node whole = (length - 1) * windows.strides[axis] + windows.reach(axis) + extra[axis];
    const Node wanted =
        shape != nullptr ? to_node(shape->end()[axis - count]) : length * windows.strides[axis];
    windows.set_padding(axis, maximum(whole - wanted, 0));
    windows.after[axis] += minimum(whole - wanted, 0);
  }
  if (const std::optional<Extents> even = windows.even_padding())
    return with_bias(c, spread_out(c, windows, *even, extra));
  Nodes before;
  Nodes after;
  for (int axis = 0; axis < count; ++axis) {
    before.push_back(-windows.before[axis]);
    after.push_back(extra[axis] - windows.after[axis]);
  }
  return with_bias(c, with_spatial_padding(spread_out(c, windows, Extents(count), Extents(count)),
                                           before, after));
}

Nodes convolved_causally(Call& c) {
  const Node& x = with_rank_in(c[0], 3, 3);
  const Node& weight = with_rank_in(c[1], 3, 3);
  const int64_t dilation = c.integer("dilation", 1);
  const Node history = (length_of(weight, 2) - 1) * dilation;
  const Node all = c.has(3) ? concat({c[3], x}, 2) : pad(x, {{}, {}, {history, 0}});
  // One more element leaves a window even for an empty input.
  const Node longer = pad(widened(all), {{}, {}, {0, 1}});
  Node y =
      conv1d(longer, widened(weight), {.dilation = dilation, .groups = weight.shape()[0].value()});
  y = slice(y, 2, 0, length_of(x, 2));
  if (c.has(2)) y = y + along(widened(c[2]), 1, 3);
  if (c.choice("activation", {"none", "silu", "swish"}) != "none") y = silu(y);
  return {cast(y, x.dtype()), slice(all, 2, length_of(x, 2), length_of(all, 2))};
}

}  // namespace

OpEntries convolution_ops() {
  return {
      {"CausalConvWithState", Effect::other, convolved_causally},
      {"Conv", Effect::other, convolved},
      {"ConvTranspose", Effect::other, convolved_backwards},
  };
}

}  // namespace weft::detail::onnx
