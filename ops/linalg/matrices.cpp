#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/diagonal_view.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/diagonal.h>
#include <weft/ops/linalg/matrices.h>
#include <weft/ops/logic.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>

namespace weft::detail {

Node as_f64_matrices(const Node& a) {
  require_dtype(a.dtype(), DTypes::floats);
  return require_shape({cast(a, DType::f64)}, [](const ShapeContext& context) {
    const Shape& shape = context.shape(0);
    if (shape.has_rank() && shape.rank() < 2)
      fail("{} is not a matrix, nor a batch of them", shape);
    return shape;
  });
}

Node as_f64_squares(const Node& a) {
  return require_shape({as_f64_matrices(a)}, [](const ShapeContext& context) {
    const Shape& shape = context.shape(0);
    const std::optional<Dim> side = unify(rows_of(shape), cols_of(shape));
    if (!side) fail("the matrix {} is not square", shape);
    return per_matrix(shape, {*side, *side});
  });
}

Node symmetric_part(const Node& a) { return 0.5 * a + 0.5 * transposed(a); }

Node inverse_gaps(const Node& x) {
  const Node on_diagonal = eye(dim(x, -1), DType::boolean);
  return where(on_diagonal, 0, 1 / where(on_diagonal, 1, expand_dims(x, -2) - expand_dims(x, -1)));
}

Shape per_matrix(const Shape& matrices, const std::vector<Dim>& dims) {
  if (!matrices.has_rank()) return matrices;
  return with_axes_replaced(matrices, matrices.rank() - 2, matrices.rank(), dims);
}

Dim rows_of(const Shape& matrices) { return matrices.has_rank() ? matrices[-2] : Dim::dynamic(); }
Dim cols_of(const Shape& matrices) { return matrices.has_rank() ? matrices[-1] : Dim::dynamic(); }

Dim shorter_side_of(const Shape& matrices) {
  const Dim rows = rows_of(matrices);
  const Dim cols = cols_of(matrices);
  return Dim::dynamic(std::min(rows.min(), cols.min()), std::min(rows.max(), cols.max()));
}

std::vector<View> factorise(ComputeContext& context, void (*function)(const RoutineTask&),
                            const View& a, const std::vector<ViewType>& outputs) {
  const int64_t m = a.dims.end()[-2];
  const int64_t n = a.dims.back();
  std::vector<ViewType> batched = outputs;
  for (ViewType& type : batched)
    type.dims.insert(type.dims.begin(), a.dims.begin(), a.dims.end() - 2);
  const double work = static_cast<double>(m * n) * static_cast<double>(std::min(m, n));
  return OpContext::of(context).routine({function, {m, n}, a.rank() - 2, work}, {a}, batched);
}

View with_pivots_checked(ComputeContext& context, const View& result, const View& triangles,
                         const std::string& fault) {
  const View pivots = diagonal_of(triangles);
  std::vector<bool> last_axis(pivots.rank());
  last_axis.back() = true;
  const View valid = context.reduce(Reducer::min, pivots.dims, Expr(pivots) != 0, last_axis);
  Extents dims = valid.dims;
  dims.push_back(1);
  const View indices = *context.iota(valid.size(), DType::i64).reshape(dims);
  const View passed =
      context.checked(indices, *valid.reshape(dims), "the matrix at batch index {} is " + fault);
  // A check whose result nobody reads would be dropped.
  return context.map(result.dims, where(Expr(passed) >= 0, result, 0));
}

}  // namespace weft::detail
