#include <weft/graph/format.h>
#include <weft/graph/size_limit.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/detail/slice_op.h>
#include <weft/ops/gather.h>
#include <weft/ops/pad.h>
#include <weft/ops/sizes.h>

namespace weft {

using namespace detail;

namespace {

Node with_valid_widths(const Node& x, const std::vector<PadWidth>& widths, PadMode mode) {
  Sizes all;
  for (const auto& [before, after] : widths) {
    all.entries.insert(all.entries.end(), {to_node(before), to_node(after)});
  }
  std::vector<Input> inputs{x};
  const IntegerList list(all, inputs);
  return require_shape(inputs, [list, mode](const ShapeContext& context) {
    const std::vector<Interval> bounds = *list.bounds(context);
    const std::optional<Shape> shape =
        unify(context.shape(0), Shape(std::vector(bounds.size() / 2, Dim::dynamic())));
    if (!shape) fail("{} widths were given for the shape {}", bounds.size() / 2, context.shape(0));
    for (int side = 0; side < std::ssize(bounds); ++side) {
      if (bounds[side].max < 0) fail("a width cannot be {}; use slice", bounds[side].max);
      // Within this limit, no sum of widths and lengths wraps around.
      if (bounds[side].min > kMostElements)
        fail("a width of {} is more than 2^56", bounds[side].min);
      if (mode != PadMode::constant && bounds[side].min > 0 && (*shape)[side / 2] == 0) {
        fail("axis {} of {} has no elements to repeat", side / 2, *shape);
      }
    }
    return *shape;
  });
}

// The element of an axis of `length` that stands at each of the positions, which go beyond it.
Node source_of(const Node& positions, const Node& length, PadMode mode) {
  if (mode == PadMode::edge) return clip(positions, 0, length - 1);
  if (mode == PadMode::wrap) return positions % maximum(length, 1);
  const Node period = maximum(2 * length - (mode == PadMode::reflect ? 2 : 0), 1);
  const Node phase = positions % period;
  return minimum(phase, period - phase - (mode == PadMode::reflect ? 0 : 1));
}

}  // namespace

Node pad(const Operand& x, const std::vector<PadWidth>& widths, const PadOptions& options) {
  return call("pad", x.location, [&] {
    Node result = with_valid_widths(x, widths, options.mode);
    Sizes shape;
    Sizes ends;
    for (int axis = 0; axis < std::ssize(widths); ++axis) {
      const Node before = to_node(widths[axis].before);
      const Node length = dim(result, axis);
      const Node padded = before + length + to_node(widths[axis].after);
      shape.entries.emplace_back(padded);
      ends.entries.insert(ends.entries.end(), {before, before + length});
      if (options.mode == PadMode::constant) continue;
      result = gather(result, source_of(arange(padded) - before, length, options.mode), axis);
    }
    return options.mode == PadMode::constant ? place_within(result, shape, ends, options.value)
                                             : result;
  });
}

}  // namespace weft
