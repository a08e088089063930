#include <weft/graph/format.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/elementwise_loss.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/reduced_axes.h>
#include <weft/ops/detail/squares.h>
#include <weft/ops/logic.h>

namespace weft {

using namespace detail;

Node mse_loss(const Operand& prediction, const Node& target, const LossOptions& options) {
  if (options.reduction != LossReduction::mean) {
    return elementwise_loss("mse_loss", prediction, target, options.reduction,
                            [](const Node& x, const Node& y) { return square(x - y); });
  }
  // One square may overflow where their mean does not.
  const auto mean = [](const Node& x, const Node& y) {
    return divided_squares(x - y, Axes::all(), cast(reduced_count(x, Axes::all()), x.dtype()), {});
  };
  return elementwise_loss("mse_loss", prediction, target, LossReduction::none, mean);
}

Node l1_loss(const Operand& prediction, const Node& target, const LossOptions& options) {
  return elementwise_loss("l1_loss", prediction, target, options.reduction,
                          [](const Node& x, const Node& y) { return abs(x - y); });
}

Node huber_loss(const Operand& prediction, const Node& target, const HuberOptions& options) {
  const auto each = [delta = options.delta](const Node& x, const Node& y) {
    if (!(delta > 0)) fail("delta must be positive, not {}", delta);
    const Node error = x - y;
    const Node size = abs(error);
    // Halved first, since the square may overflow where its half does not.
    return where(size > delta, delta * (size - 0.5 * delta), chain(0.5 * error, error));
  };
  return elementwise_loss("huber_loss", prediction, target, options.reduction, each);
}

}  // namespace weft
