// What the ops of weft::linalg share. Inside them everything is f64.
#pragma once

#include <weft/graph/op_context.h>
#include <weft/ops/transpose.h>

namespace weft::detail {

// The public functions check their argument with these, which also widen it.
Node as_f64_matrices(const Node& a);
Node as_f64_squares(const Node& a);

inline Node transposed(const Node& a) { return swapaxes(a, -1, -2); }
inline View transposed(const View& a) { return a.move_axis(a.rank() - 1, a.rank() - 2); }
Node symmetric_part(const Node& a);
/// `1 / (x[j] - x[i])` at row i and column j, and 0 on the diagonal.
Node inverse_gaps(const Node& x);

/// The batch of `matrices` with `dims` behind it. An unknown rank stays unknown.
Shape per_matrix(const Shape& matrices, const std::vector<Dim>& dims);
/// Lengths that are dynamic if the rank is unknown.
Dim rows_of(const Shape& matrices);
Dim cols_of(const Shape& matrices);
Dim shorter_side_of(const Shape& matrices);

/// Runs `function` on each matrix of `a`. `outputs` are without the batch.
std::vector<View> factorise(ComputeContext& context, void (*function)(const RoutineTask&),
                            const View& a, const std::vector<ViewType>& outputs);

/// `result`, whose batch that of `triangles` broadcasts to. If one of those has a 0 on its
/// diagonal, the step fails, and says that the matrix has this `fault`.
View with_pivots_checked(ComputeContext& context, const View& result, const View& triangles,
                         const std::string& fault);

}  // namespace weft::detail
