// What Weft's pools can do goes to them. All else gathers its windows, one axis at a time.
#include <weft/onnx/load/ops/windows.h>
#include <weft/ops/pooling.h>

namespace weft::detail::onnx {
namespace {

class PoolWindows : public Windows {
 public:
  explicit PoolWindows(Call& c)
      : Windows(c, c[0], {}), ceil_mode(c.flag("ceil_mode") && auto_pad == "NOTSET"), x_(c[0]) {}

  /// Nothing unless Weft's pools take these windows.
  std::optional<Extents> plain_padding() const {
    std::optional<Extents> padding = even_padding();
    if (!padding || count() > 2 || !is_float(x_.dtype())) return std::nullopt;
    for (int axis = 0; axis < count(); ++axis) {
      if (2 * (*padding)[axis] > sizes[axis]) return std::nullopt;
    }
    return padding;
  }

  /// A row for each window along a spatial axis, with the positions of its elements.
  Node positions(int axis) const {
    const Node length = length_of(x_, axis + 2);
    const Node room = length + before[axis] + after[axis] - reach(axis);
    Node windows = (room + (ceil_mode ? strides[axis] - 1 : 0)) / strides[axis] + 1;
    // No window starts in the padding at the end.
    if (ceil_mode) windows = minimum(windows, (length + before[axis] - 1) / strides[axis] + 1);
    const Node starts = arange(windows) * strides[axis] - before[axis];
    return expand_dims(starts, 1) + arange(sizes[axis]) * dilations[axis];
  }

  Node is_inside(int axis) const {
    return positions(axis) >= 0 && positions(axis) < length_of(x_, axis + 2);
  }

  /// `values` with two axes in place of a spatial one: for the windows, and for their elements.
  Node gathered(const Node& values, int axis, Number padding) const {
    const Node inside = clip(positions(axis), 0, length_of(x_, axis + 2) - 1);
    return where(along(is_inside(axis), axis, count()), gather(values, inside, axis + 2), padding);
  }

  Node summed(Node values) const {
    for (int axis = 0; axis < count(); ++axis)
      values = reduce_sum(gathered(values, axis, 0), axis + 3);
    return values;
  }

  bool ceil_mode;

 private:
  Node x_;
};

// The position of each element in its tensor, with the spatial axes in either order.
Node element_numbers(const Node& x, bool is_column_major) {
  Extents order = axes_between(0, rank_of(x));
  if (is_column_major) std::reverse(order.begin() + 2, order.end());
  const Node stored = transpose(x, order);
  return transpose(reshape(arange(length_of(flatten(x), 0)), shape_of(stored)), order);
}

Nodes max_pooled(Call& c) {
  const PoolWindows w(c);
  const bool is_column_major = c.flag("storage_order");
  if (const std::optional<Extents> p = w.plain_padding(); p && !c.wants(1)) {
    const auto &k = w.sizes, &s = w.strides, &d = w.dilations;
    if (w.count() == 1) return {max_pool1d(c[0], k[0], {s[0], p->at(0), d[0], w.ceil_mode})};
    return {max_pool2d(c[0], {k[0], k[1]},
                       {{s[0], s[1]}, {p->at(0), p->at(1)}, {d[0], d[1]}, w.ceil_mode})};
  }
  Node values = is_float(c[0].dtype()) ? c[0] : as_double(c[0]);
  Node numbers = element_numbers(values, is_column_major);
  // From the last axis, so that the first maximum in row-major order wins.
  for (int axis = w.count() - 1; axis >= 0; --axis) {
    const Node windows = w.gathered(values, axis, -kInfinity);
    const Node best = argmax(windows, axis + 3, {.keepdims = true});
    values = squeeze(take_along_axis(windows, best, axis + 3), axis + 3);
    numbers = squeeze(take_along_axis(w.gathered(numbers, axis, -1), best, axis + 3), axis + 3);
  }
  return {cast(values, c[0].dtype()), numbers};
}

Node average_pooled(Call& c) {
  const PoolWindows w(c);
  const bool counts_padding = c.flag("count_include_pad");
  if (const std::optional<Extents> p = w.plain_padding(); p && std::ranges::max(w.dilations) == 1) {
    const auto &k = w.sizes, &s = w.strides;
    if (w.count() == 1)
      return avg_pool1d(c[0], k[0], {s[0], p->at(0), w.ceil_mode, counts_padding});
    return avg_pool2d(c[0], {k[0], k[1]},
                      {{s[0], s[1]}, {p->at(0), p->at(1)}, w.ceil_mode, counts_padding});
  }
  if (counts_padding && w.ceil_mode && std::ranges::max(w.dilations) > 1) {
    fail(
        "dilations with both ceil_mode and count_include_pad are not supported: ONNX's tests and "
        "ONNX Runtime divide the last window by different counts");
  }
  Node count = to_node(1);
  for (int axis = 0; axis < w.count(); ++axis) {
    const Node counts = counts_padding
                            ? w.positions(axis) < length_of(c[0], axis + 2) + w.after[axis]
                            : w.is_inside(axis);
    count = count * along(reduce_sum(counts, 1), axis, w.count());
  }
  return in_arithmetic_dtype(c[0],
                             [&](const Node& x) { return w.summed(x) / cast(count, x.dtype()); });
}

Node norm_pooled(Call& c) {
  const PoolWindows w(c);
  const auto p = static_cast<double>(c.integer("p", 2));
  return in_arithmetic_dtype(c[0],
                             [&](const Node& x) { return pow(w.summed(pow(abs(x), p)), 1 / p); });
}

Node unpooled(Call& c) {
  const Node& x = c[0];
  const Windows w(c, x, {});
  Nodes lengths = lengths_of(x, 0, rank_of(x));
  for (int axis = 0; axis < w.count(); ++axis)
    lengths[axis + 2] =
        (lengths[axis + 2] - 1) * w.strides[axis] + w.sizes[axis] - w.before[axis] - w.after[axis];
  if (c.has(2)) lengths = c.scalars(2);
  const Node zeros = full(as_sizes(lengths), 0, x.dtype());
  return reshape(put_along_axis(flatten(zeros), flatten(c[1]), flatten(x), 0), as_sizes(lengths));
}

Axes spatial_axes() { return Axes::except({0, 1}); }

}  // namespace

OpEntries pooling_ops() {
  constexpr Effect kOther = Effect::other;
  return {
      {"AveragePool", kOther, average_pooled},
      {"GlobalAveragePool", kOther,
       [](Call& c) { return reduce_mean(c[0], spatial_axes(), {.keepdims = true}); }},
      {"GlobalLpPool", kOther,
       [](Call& c) {
         return reduce_norm(c[0], spatial_axes(), {.keepdims = true, .ord = c.integer("p", 2)});
       }},
      {"GlobalMaxPool", kOther,
       [](Call& c) { return reduce_max(c[0], spatial_axes(), {.keepdims = true}); }},
      {"LpPool", kOther, norm_pooled},
      {"MaxPool", kOther, max_pooled},
      {"MaxUnpool", kOther, unpooled},
  };
}

}  // namespace weft::detail::onnx
