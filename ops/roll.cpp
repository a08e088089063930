#include <weft/ops/arithmetic.h>
#include <weft/ops/concat.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/reshape.h>
#include <weft/ops/roll.h>
#include <weft/ops/sizes.h>
#include <weft/ops/slice.h>

namespace weft {

using namespace detail;

Node roll(const Operand& x, const Size& shift, int64_t axis) {
  return call("roll", x.location, [&] {
    const Node length = dim(x, axis);
    const Node cut = length - to_node(shift) % maximum(length, 1);
    return reshape_like(concat({slice(x, axis, cut, length), slice(x, axis, 0, cut)}, axis), x);
  });
}

Node roll(const Operand& x, const Size& shift) {
  return call("roll", x.location, [&] { return reshape_like(roll(flatten(x), shift, 0), x); });
}

}  // namespace weft
