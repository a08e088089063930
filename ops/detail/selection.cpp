#include <weft/ops/detail/index_checks.h>
#include <weft/ops/detail/selection.h>

namespace weft::detail {

Shape Selection::shape(const Shape& source, const TensorType& indices) const {
  require_indices(indices.dtype, "indices");
  if (!source.has_rank() || !indices.shape.has_rank()) return Shape::unknown_rank();
  const int position = normalize_axis(axis, source);
  if (!along_axis) return with_axes_replaced(source, position, position + 1, indices.shape.dims());
  const std::optional<Shape> result = broadcast_shapes(with_length(source, axis, 1), indices.shape);
  if (source.rank() != indices.shape.rank() || !result) {
    fail("the indices {} do not fit {} beside axis {}", indices.shape, source, axis);
  }
  return *result;
}

View Selection::positions(ComputeContext& context, int64_t length, const View& indices) const {
  const Expr index =
      checked_in_range(context, indices, counts_from_end ? -length : 0, length, "index");
  return context.map(indices.dims,
                     counts_from_end ? where(index < 0, index + length, index) : index);
}

Selection::Resolved Selection::resolve(ComputeContext& context, const Shape& source,
                                       const View& indices) const {
  const int position = normalize_axis(axis, source);
  const int64_t length = source[position].value();
  View wrapped = positions(context, length, indices);
  if (!along_axis) {
    Extents column(source.rank(), 1);
    column[position] = indices.size();
    wrapped = *wrapped.reshape(column);
  }
  const Shape picked = *broadcast_shapes(with_length(source, axis, 1), Shape(wrapped.dims));
  return {position, with_length(picked, axis, length).extents(),
          wrapped.broadcast_to(picked.extents())};
}

}  // namespace weft::detail
