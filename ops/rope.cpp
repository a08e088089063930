#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/concat.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/math.h>
#include <weft/ops/reshape.h>
#include <weft/ops/rope.h>
#include <weft/ops/sizes.h>
#include <weft/ops/slice.h>

#include <cmath>

namespace weft {

using namespace detail;

namespace {

Shape rotated_shape(const ShapeContext& context) {
  const Shape& x = context.shape(0);
  if (!x.has_rank()) return x;
  if (x.rank() < 1 || (x[-1].is_fixed() && x[-1].value() % 2 != 0))
    fail("the last axis of {} must have an even length", x);
  const Shape rows = with_axes_replaced(x, x.rank() - 1, x.rank(), {});
  const std::optional<Shape> both = broadcast_shapes(rows, context.shape(1));
  if (!both || !unify(*both, rows))
    fail("the positions {} do not broadcast to {}", context.shape(1), rows);
  return x;
}

}  // namespace

Node rope(const Operand& x, const RopeOptions& options) {
  return call("rope", x.location, [&] {
    require_dtype(x.dtype(), DTypes::floats);
    if (!(options.base > 0) || std::isinf(options.base)) fail("base cannot be {}", options.base);
    const Node positions = options.positions.has_value() ? options.positions : arange(dim(x, -2));
    const Node checked = require_shape({x, {positions, Use::shape_only}}, rotated_shape);
    // In f32, the angle at position 100,000 would be off by 0.004.
    const Node pairs = dim(x, -1) / 2;
    const Node rates =
        pow(options.base, -cast(arange(pairs), DType::f64) / cast(pairs, DType::f64));
    const Node angles = expand_dims(cast(positions, DType::f64), -1) * rates;

    return in_arithmetic_dtype(checked, [&](const Node& wide) {
      // An axis of length 2 holds each pair, and reversing it gives each element its partner.
      const int64_t axis = options.interleaved ? -1 : -2;
      const Node paired =
          unflatten(wide, -1, options.interleaved ? Sizes{pairs, 2} : Sizes{2, pairs});
      const Node cosines = expand_dims(cast(cos(angles), wide.dtype()), axis);
      const Node sines = cast(sin(angles), wide.dtype());
      return reshape_like(paired * cosines + flip(paired, axis) * stack({-sines, sines}, axis), x);
    });
  });
}

}  // namespace weft
