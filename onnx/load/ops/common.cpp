#include <weft/onnx/load/ops/common.h>

namespace weft::detail::onnx {

const Node& with_rank_in(const Node& x, int least, int most) {
  if (rank_of(x) < least) fail("an input of the shape {} has fewer than {} axes", x.shape(), least);
  if (rank_of(x) > most) fail("an input of the shape {} has more than {} axes", x.shape(), most);
  return x;
}

Nodes lengths_of(const Node& x, int first, int end) {
  Nodes lengths;
  for (int axis = first; axis < end; ++axis) lengths.push_back(length_of(x, axis));
  return lengths;
}

Extents axes_between(int64_t first, int64_t end) {
  Extents axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Node along(Node values, int axis, int rank) {
  for (int later = axis + 1; later < rank; ++later) values = expand_dims(values, -1);
  return values;
}

Node positions_along(const Node& x, int axis) {
  return along(arange(length_of(x, axis)), axis, rank_of(x));
}

Nodes for_each_axis(const Nodes& values, const std::optional<Nodes>& axes, int rank,
                    Number otherwise) {
  const size_t count = axes ? axes->size() : rank;
  if (values.size() != count) fail("it has {} values for {} axes", values.size(), count);
  if (!axes) return values;
  const DType dtype = values.empty() ? otherwise.default_dtype() : values[0].dtype();
  const Shape shape(Extents(rank, 1));
  Nodes all(rank, constant(Tensor::full({}, otherwise, dtype)));
  for (size_t index = 0; index < count; ++index) {
    if (const std::optional<int64_t> axis = exact_integer((*axes)[index])) {
      all[normalize_axis(*axis, shape)] = values[index];
      continue;
    }
    const Node fed_axis = gather(arange(rank), (*axes)[index]);
    for (int axis = 0; axis < rank; ++axis)
      all[axis] = where(fed_axis == axis, values[index], all[axis]);
  }
  return all;
}

Node padded_or_cropped(Node x, const Nodes& before, const Nodes& after, const PadOptions& options) {
  std::vector<PadWidth> widths;
  bool grows = false;
  for (int axis = 0; axis < std::ssize(before); ++axis) {
    if (bounds_of(before[axis]).min < 0 || bounds_of(after[axis]).min < 0) {
      const Node length = length_of(x, axis);
      x = slice(x, axis, maximum(-before[axis], 0), maximum(length + minimum(after[axis], 0), 0));
      // What is cropped beyond the far end comes off the padding there.
      widths.push_back({maximum(before[axis] + minimum(length + after[axis], 0), 0),
                        maximum(after[axis] + minimum(length + before[axis], 0), 0)});
    } else {
      widths.push_back({before[axis], after[axis]});
    }
    grows = grows || bounds_of(before[axis]).max > 0 || bounds_of(after[axis]).max > 0;
  }
  return grows ? pad(x, widths, options) : x;
}

// Only one probability can be over 0.6, and its logarithm follows from the sum of the others.
Node precise_log_softmax(const Node& x, const Axes& axes) {
  const Node y = log_softmax(widened(x), axes);
  const Node is_likeliest = y > -0.5;
  const Node others = reduce_sum(where(is_likeliest, 0, exp(y)), axes, {.keepdims = true});
  return where(is_likeliest, log1p(-minimum(others, 0.5)), y);
}

Node with_heads_apart(const Node& x, int64_t heads) {
  if (heads < 1) fail("the number of heads cannot be {}", heads);
  return swapaxes(unflatten(x, 2, {heads, -1}), 1, 2);
}

Node with_heads_joined(const Node& x) { return flatten(swapaxes(x, 1, 2), 2); }

}  // namespace weft::detail::onnx
