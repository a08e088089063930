#pragma once

#include <weft/graph/term.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/losses.h>
#include <weft/ops/reductions.h>

namespace weft::detail {

/// The frame of every loss that compares element by element. `each` gets the prediction and the
/// target, widened if they are of a half type; the reduced result is narrowed last.
template <class Each>
Node elementwise_loss(const char* function, const Operand& prediction, const Node& target,
                      LossReduction reduction, const Each& each) {
  return call(function, prediction.location, [&] {
    require_dtype(prediction.dtype(), DTypes::floats);
    require_same_dtype(prediction.dtype(), target.dtype());
    return in_arithmetic_dtype(prediction, [&](const Node& wide) {
      Node losses = each(wide, cast(shaped_as(target, prediction, "the target"), wide.dtype()));
      if (reduction == LossReduction::none) return losses;
      return reduction == LossReduction::sum ? reduce_sum(losses) : reduce_mean(losses);
    });
  });
}

}  // namespace weft::detail
