#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/gather.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/reductions.h>
#include <weft/ops/resampling.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>

namespace weft {

using namespace detail;

namespace {

// Axes here are negative. This makes the last axis of `values` broadcast against that one.
Node aligned_with(int64_t axis, Node values) {
  for (; axis < -1; ++axis) values = expand_dims(values, -1);
  return values;
}

Node with_elements_along(const Node& x, int64_t axis) {
  return require_shape({x}, [axis](const ShapeContext& context) {
    const Shape& shape = context.shape(0);
    if (shape.has_rank() && shape[normalize_axis(axis, shape)] == 0)
      fail("axis {} of {} has no elements to resample", axis, shape);
    return shape;
  });
}

// Where each new element lies among the old ones, in f64.
Node source_positions(const Node& old_length, const Node& new_length, bool align_corners) {
  const Node index = cast(arange(new_length), DType::f64);
  const Node from = cast(old_length, DType::f64);
  const Node to = cast(new_length, DType::f64);
  return align_corners ? index * (from - 1) / maximum(to - 1, 1) : (index + 0.5) * from / to - 0.5;
}

// Of the four neighbours of a position that is `t` beyond the second, by Keys's cubic.
std::vector<Node> cubic_weights(const Node& t) {
  constexpr double kSlope = -0.75;
  const auto near = [](const Node& d) { return ((kSlope + 2) * d - (kSlope + 3)) * d * d + 1; };
  const auto far = [](const Node& d) { return kSlope * (((d - 5) * d + 8) * d - 4); };
  return {far(t + 1), near(t), near(1 - t), far(2 - t)};
}

Node interpolated_along(const Node& x, int64_t axis, const Node& length,
                        const InterpolateOptions& options) {
  const Node old_length = dim(x, axis);
  if (options.mode == InterpolateMode::nearest)
    return gather(x, arange(length) * old_length / maximum(length, 1), axis);

  const bool is_cubic = options.mode == InterpolateMode::cubic;
  Node position = source_positions(old_length, length, options.align_corners);
  if (!is_cubic) position = maximum(position, 0);
  const Node beyond = position - floor(position);
  Node neighbour = cast(floor(position), DType::i64) - (is_cubic ? 1 : 0);
  Node sum;
  for (const Node& weight : is_cubic ? cubic_weights(beyond) : std::vector{1 - beyond, beyond}) {
    const Node values = gather(x, clip(neighbour, 0, old_length - 1), axis);
    const Node term = values * aligned_with(axis, cast(weight, x.dtype()));
    sum = sum.has_value() ? sum + term : term;
    neighbour += 1;
  }
  return sum;
}

Node averaged_along(const Node& x, int64_t axis, int64_t count) {
  if (count < 1) fail("the size cannot be {}", count);
  const Dim known = x.shape().has_rank() ? x.shape()[axis] : Dim::dynamic();
  if (count == 1 || (known.is_fixed() && known.value() % count == 0))
    return reduce_mean(unflatten(x, axis, {count, -1}), axis);

  const Node length = dim(x, axis);
  const Node window = expand_dims(arange(count), 1);
  const Node first = window * length / count;
  const Node end = ((window + 1) * length + count - 1) / count;
  const Node members = first + arange(length / count + 2);
  const Node values = gather(x, minimum(members, length - 1), axis);
  const Node shares = values / aligned_with(axis, cast(end - first, x.dtype()));
  return reduce_sum(where(aligned_with(axis, members < end), shares, 0), axis);
}

}  // namespace

Node interpolate(const Operand& x, const Sizes& size, const InterpolateOptions& options) {
  return call("interpolate", x.location, [&] {
    const auto along_each_axis = [&](Node y) {
      for (int64_t axis = -std::ssize(size.entries); const Size& entry : size.entries) {
        y = interpolated_along(with_elements_along(y, axis), axis, checked_length(entry), options);
        ++axis;
      }
      return y;
    };
    if (options.mode == InterpolateMode::nearest) {
      if (options.align_corners) fail("align_corners is for the modes linear and cubic");
      return along_each_axis(x);
    }
    require_dtype(x.dtype(), DTypes::floats);
    return in_arithmetic_dtype(x, along_each_axis);
  });
}

Node adaptive_avg_pool2d(const Operand& x, const Pair& size) {
  return call("adaptive_avg_pool2d", x.location, [&] {
    require_dtype(x.dtype(), DTypes::floats);
    return in_arithmetic_dtype(
        with_elements_along(with_elements_along(x, -2), -1), [&](const Node& wide) {
          return averaged_along(averaged_along(wide, -2, size.height), -1, size.width);
        });
  });
}

}  // namespace weft
