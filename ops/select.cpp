#include <weft/graph/format.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/gather.h>
#include <weft/ops/reshape.h>
#include <weft/ops/select.h>
#include <weft/ops/slice.h>

namespace weft {

using namespace detail;

Node select(const Operand& x, int64_t axis, const Size& index) {
  return call("select", x.location, [&] {
    if (const Node* node = std::get_if<Node>(&index.value))
      return gather(x, with_rank(*node, 0, "the index", "()"), axis);
    const int64_t at = std::get<int64_t>(index.value);
    const Node checked = require_shape({x}, [axis, at](const ShapeContext& context) {
      const Shape& shape = context.shape(0);
      if (!shape.has_rank()) return shape;
      const int64_t most = shape[normalize_axis(axis, shape)].max();
      if (at >= most || at < -most) fail("the index {} is outside axis {} of {}", at, axis, shape);
      return shape;
    });
    // Read backwards, the last element needs no stop beyond the end.
    return squeeze(at < 0 ? slice(checked, axis, at, at - 1, -1) : slice(checked, axis, at, at + 1),
                   axis);
  });
}

}  // namespace weft
