#include <weft/autodiff/backward.h>
#include <weft/autodiff/gradients.h>
#include <weft/graph/term.h>
#include <weft/ops/detail/reshape_op.h>

namespace weft {

using namespace detail;

std::vector<Node> gradients(const Operand& y, const std::vector<Node>& xs) {
  const Node seed = call("gradients", y.location, [&] {
    require_differentiable(y, xs);
    return unit_seed(y, "vjp");
  });
  return Backward({y}, xs).pull({seed}, y.location);
}

std::vector<Node> vjp(const Operand& y, const std::vector<Node>& xs, const Node& cotangent) {
  const Node seed = call("vjp", y.location, [&] {
    require_differentiable(y, xs);
    require_same_dtype(y.dtype(), cotangent.dtype());
    return shaped_as(cotangent, y, "the cotangent");
  });
  return Backward({y}, xs).pull({seed}, y.location);
}

}  // namespace weft
