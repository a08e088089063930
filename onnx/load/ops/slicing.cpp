// Ops that cut, join and pad.
#include <weft/onnx/load/ops/common.h>
#include <weft/onnx/load/scope.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/dynamic_slice.h>

namespace weft::detail::onnx {
namespace {

constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

Nodes as_indices(Nodes scalars) {
  for (Node& scalar : scalars) scalar = as_index(scalar);
  return scalars;
}

// For a step that is not known until the feeds are.
Node gathered_slice(const Node& x, int axis, const Node& start, const Node& end, const Node& step) {
  const Node length = length_of(x, axis);
  const Node backwards = as_index(step < 0);
  const auto position = [&](const Node& index, const Node& least) {
    return clip(where(index < 0, index + length, index), least, length - backwards);
  };
  const Node first = position(start, to_node(0));
  const Node count = -((first - position(end, -backwards)) / step);
  return gather(x, first + arange(count) * step, axis);
}

// In a loop, `x[i : i + n]` has a start that changes, but a length that does not.
std::optional<int64_t> length_of_moving_slice(const Call& c, const Node& start, const Node& end) {
  if (!is_sum(end) || !end.inputs()[0].is(start) || c.scope().is_known_when_planning(start))
    return std::nullopt;
  return exact_integer(end.inputs()[1]);
}

Node sliced_along(const Call& c, const Node& x, int64_t axis, Node start, const Node& end,
                  int64_t step) {
  if (const auto length = length_of_moving_slice(c, start, end); length && step == 1)
    return dynamic_slice(x, axis, start, *length);
  // Python would give nothing for a start before the first element, and ONNX starts there.
  if (step < 0 && bounds_of(start).min < -1) start = maximum(start, -length_of(x, axis));
  return slice(x, axis, start, end, step);
}

Node sliced(Call& c) {
  const std::optional<Nodes> starts = c.listed("starts", 1, 10);
  const std::optional<Nodes> ends = c.listed("ends", 2, 10);
  if (!starts || !ends) fail("it lacks its starts or its ends");
  Nodes first_axes;
  for (const int64_t axis : axes_between(0, std::ssize(*starts)))
    first_axes.push_back(to_node(axis));
  const Nodes axes = c.listed("axes", 3, 10).value_or(first_axes);
  const Nodes steps = c.has(4) ? c.scalars(4) : Nodes(axes.size(), to_node(1));
  if (starts->size() != axes.size() || ends->size() != axes.size() || steps.size() != axes.size())
    fail("its starts, ends, axes and steps differ in number");

  Node x = c[0];
  const auto is_exact = [](const Node& node) { return exact_integer(node).has_value(); };
  if (std::ranges::all_of(axes, is_exact) && std::ranges::all_of(steps, is_exact)) {
    for (size_t i = 0; i < axes.size(); ++i)
      x = sliced_along(c, x, *exact_integer(axes[i]), as_index((*starts)[i]), as_index((*ends)[i]),
                       *exact_integer(steps[i]));
    return x;
  }
  const int rank = rank_of(x);
  const Nodes all_starts = for_each_axis(as_indices(*starts), axes, rank, 0);
  const Nodes all_ends = for_each_axis(as_indices(*ends), axes, rank, kToTheEnd);
  const Nodes all_steps = for_each_axis(as_indices(steps), axes, rank, 1);
  for (int axis = 0; axis < rank; ++axis)
    x = gathered_slice(x, axis, all_starts[axis], all_ends[axis], all_steps[axis]);
  return x;
}

Nodes split_up(Call& c) {
  const Node& x = c[0];
  const int64_t axis = c.integer("axis", 0);
  const auto count = static_cast<int64_t>(c.output_count());
  const std::optional<Nodes> sizes = c.listed("split", 1, 13);
  const int64_t announced =
      c.integer("num_outputs", sizes && !sizes->empty() ? std::ssize(*sizes) : count);
  if (announced != count) fail("it has {} outputs for {} parts", count, announced);
  if (sizes && !sizes->empty()) return split_sizes(x, as_sizes(*sizes), axis);
  if (c.opset() < 18) return split(x, count, axis);
  const Node part = (length_of(x, axis) + count - 1) / count;
  Nodes parts;
  for (int64_t index = 0; index < count; ++index)
    parts.push_back(slice(x, axis, part * index, part * (index + 1)));
  return parts;
}

Node padded(Call& c) {
  const Node& x = c[0];
  const std::optional<Nodes> widths = c.listed("pads", 1, 11);
  if (!widths) fail("it lacks its pads");
  const std::optional<Nodes> axes = c.has(3) ? std::optional(c.scalars(3)) : std::nullopt;
  const auto middle = widths->begin() + std::ssize(*widths) / 2;
  const Nodes before = for_each_axis({widths->begin(), middle}, axes, rank_of(x), 0);
  const Nodes after = for_each_axis({middle, widths->end()}, axes, rank_of(x), 0);
  const std::string_view mode = c.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const std::optional<Number> value = c.has(2) ? only_number(c[2]) : c.real("value", 0);
  if (mode != "constant") {
    const PadMode kind = mode == "reflect" ? PadMode::reflect
                         : mode == "edge"  ? PadMode::edge
                                           : PadMode::wrap;
    return padded_or_cropped(x, before, after, {.mode = kind});
  }
  if (value) return padded_or_cropped(x, before, after, {.value = *value});
  const Node is_inside = padded_or_cropped(full(shape_of(x), true, DType::boolean), before, after);
  return where(is_inside, padded_or_cropped(x, before, after), c.scalar(2));
}

// An odd element is cropped from the end, or added there.
Node centred(Call& c) {
  const Node& x = c[0];
  const Extents axes = c.get("axes", axes_between(0, rank_of(x)));
  const Nodes sizes = as_indices(c.scalars(1));
  if (sizes.size() != axes.size()) fail("it has {} sizes for {} axes", sizes.size(), axes.size());
  Nodes before(rank_of(x), to_node(0));
  Nodes after = before;
  for (size_t index = 0; index < axes.size(); ++index) {
    const int axis = normalize_axis(axes[index], x.shape());
    const Node growth = sizes[index] - length_of(x, axis);
    before[axis] = maximum(growth, 0) / 2 - maximum(-growth, 0) / 2;
    after[axis] = growth - before[axis];
  }
  return padded_or_cropped(x, before, after);
}

}  // namespace

OpEntries slicing_ops() {
  return {
      {"CenterCropPad", Effect::other, centred},
      {"Concat", Effect::joins,
       [](Call& c) { return concat(c.inputs_from(0), c.required<int64_t>("axis")); }},
      {"Pad", Effect::foldable, padded, {2}},
      {"Slice", Effect::moves, sliced},
      {"Split", Effect::moves, split_up},
  };
}

}  // namespace weft::detail::onnx
