#pragma once

#include <weft/graph/compute_context.h>

namespace weft::detail {

/// What softmax, its logarithm and cross-entropy have in common. They issue the same kernels, so a
/// loss and its gradient share them.
struct SoftmaxTerms {
  SoftmaxTerms(ComputeContext& context, const View& x, const std::vector<bool>& axes)
      : max(context.reduce(Reducer::max, x.dims, x, axes)),
        weights(context.map(x.dims, exp(Expr(x) - max))),
        total(context.reduce(Reducer::sum, x.dims, weights, axes)) {}

  View max;
  View weights;
  View total;
};

}  // namespace weft::detail
