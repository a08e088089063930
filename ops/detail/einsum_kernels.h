// An einsum on concrete shapes, as views, sums and matrix products.
#pragma once

#include <weft/graph/compute_context.h>
#include <weft/ops/detail/einsum_equation.h>

namespace weft::detail {

/// A view whose axes have distinct labels.
struct Factor {
  /// Takes the diagonal for a repeated label. Axes of length 1 go, which is how they broadcast.
  static Factor of(const View& view, const Labels& labels);

  bool has(int label) const;
  /// With these labels as its axes. They include its own, and the others get length 1.
  View arranged(const Labels& order) const;

  View view;
  Labels labels;
};

/// The product of `factors`, none of them empty, summed over all labels but `kept`.
Factor contract(ComputeContext& context, std::vector<Factor> factors, const Labels& kept);

}  // namespace weft::detail
