#include <weft/graph/format.h>
#include <weft/graph/shape_rules.h>

#include <algorithm>

namespace weft {
namespace {

int64_t saturating_add(int64_t a, int64_t b) {
  return a > Dim::kUnbounded - b ? Dim::kUnbounded : a + b;
}

int64_t saturating_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? Dim::kUnbounded : product;
}

// Combines the trailing axes of `longer` with those of `shorter`.
std::optional<Shape> zip_trailing(const Shape& longer, const Shape& shorter,
                                  std::optional<Dim> (*combine)(const Dim&, const Dim&)) {
  std::vector<Dim> dims = longer.dims();
  const int lead = longer.rank() - shorter.rank();
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    const std::optional<Dim> dim = combine(dims[lead + axis], shorter[axis]);
    if (!dim) return std::nullopt;
    dims[lead + axis] = *dim;
  }
  return Shape(std::move(dims));
}

}  // namespace

Dim operator+(const Dim& a, const Dim& b) {
  return Dim::dynamic(saturating_add(a.min(), b.min()), saturating_add(a.max(), b.max()));
}

Dim operator*(const Dim& a, const Dim& b) {
  return Dim::dynamic(saturating_multiply(a.min(), b.min()), saturating_multiply(a.max(), b.max()));
}

Dim hull(const Dim& a, const Dim& b) {
  return Dim::dynamic(std::min(a.min(), b.min()), std::max(a.max(), b.max()));
}

std::optional<Dim> unify(const Dim& a, const Dim& b) {
  const int64_t min = std::max(a.min(), b.min());
  const int64_t max = std::min(a.max(), b.max());
  if (min > max) return std::nullopt;
  return Dim::dynamic(min, max);
}

std::optional<Shape> unify(const Shape& a, const Shape& b) {
  if (!a.has_rank()) return b;
  if (!b.has_rank()) return a;
  if (a.rank() != b.rank()) return std::nullopt;
  return zip_trailing(a, b, unify);
}

std::optional<Dim> broadcast_shapes(const Dim& a, const Dim& b) {
  if (a == 1) return b;
  if (b == 1) return a;
  if (a.contains(1)) return b.contains(1) ? hull(a, b) : b;
  return b.contains(1) ? a : unify(a, b);
}

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown_rank();
  return a.rank() >= b.rank() ? zip_trailing(a, b, broadcast_shapes)
                              : zip_trailing(b, a, broadcast_shapes);
}

int normalize_axis(int64_t axis, const Shape& shape) {
  const int rank = shape.rank();
  if (axis < -rank || axis >= rank) {
    detail::fail("axis {} is outside [{}, {}) for the shape {}", axis, -rank, rank, shape);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<bool> axis_mask(const std::vector<int64_t>& axes, const Shape& shape) {
  std::vector<bool> mask(shape.rank());
  for (const int64_t axis : axes) {
    const int position = normalize_axis(axis, shape);
    if (mask[position]) {
      detail::fail("axis {} is repeated in {{{}}} for the shape {}", position,
                   fmt::join(axes, ", "), shape);
    }
    mask[position] = true;
  }
  return mask;
}

Shape with_length(const Shape& shape, int64_t axis, const Dim& length) {
  if (!shape.has_rank()) return shape;
  const int position = normalize_axis(axis, shape);
  return with_axes_replaced(shape, position, position + 1, {length});
}

Shape with_axes_replaced(const Shape& shape, int first, int end, const std::vector<Dim>& dims) {
  if (first < 0 || first > end || end > shape.rank()) {
    detail::fail("the shape {} has no axes [{}, {})", shape, first, end);
  }
  std::vector<Dim> all(shape.dims().begin(), shape.dims().begin() + first);
  all.insert(all.end(), dims.begin(), dims.end());
  all.insert(all.end(), shape.dims().begin() + end, shape.dims().end());
  return all;
}

Shape with_new_axes(const Shape& shape, const std::vector<int64_t>& positions) {
  std::vector<Dim> dims(shape.rank() + positions.size(), 1);
  std::vector<bool> is_new(dims.size());
  const auto rank = std::ssize(dims);
  for (const int64_t position : positions) {
    if (position < -rank || position >= rank || is_new[(position + rank) % rank]) {
      detail::fail("the new axes {{{}}} for {} must be distinct and in [{}, {})",
                   fmt::join(positions, ", "), shape, -rank, rank);
    }
    is_new[(position + rank) % rank] = true;
  }
  auto next = shape.dims().begin();
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!is_new[axis]) dims[axis] = *next++;
  }
  return dims;
}

}  // namespace weft
