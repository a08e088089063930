// Arithmetic on dimensions and shapes that keeps their bounds, for writing `infer_shape`.
#pragma once

#include <weft/graph/shape.h>

#include <optional>

namespace weft {

/// What is known of one integer. The ends of int64_t stand for no bound.
struct Interval {
  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();

  bool is_fixed() const { return min == max; }
  bool contains(int64_t value) const { return min <= value && value <= max; }
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);

/// The smallest range that holds both.
Dim hull(const Dim& a, const Dim& b);

/// What two things that must be equal have in common, or nothing if they cannot be equal.
std::optional<Dim> unify(const Dim& a, const Dim& b);
std::optional<Shape> unify(const Shape& a, const Shape& b);

/// The result of NumPy's broadcasting, or nothing if it cannot succeed.
std::optional<Dim> broadcast_shapes(const Dim& a, const Dim& b);
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);

/// Maps an axis in `[-rank, rank)` to `[0, rank)`, and throws for any other.
int normalize_axis(int64_t axis, const Shape& shape);

/// One flag per axis of `shape`. Throws for an axis that is out of range or repeated.
std::vector<bool> axis_mask(const std::vector<int64_t>& axes, const Shape& shape);

/// `shape` with another length along one axis. An unknown rank stays unknown.
Shape with_length(const Shape& shape, int64_t axis, const Dim& length);

/// `shape` with `dims` in place of the axes `[first, end)`.
Shape with_axes_replaced(const Shape& shape, int first, int end, const std::vector<Dim>& dims);

/// `shape` with axes of length 1 at these positions of the result.
Shape with_new_axes(const Shape& shape, const std::vector<int64_t>& positions);

}  // namespace weft
