#include <weft/graph/format.h>
#include <weft/graph/shape.h>
#include <weft/graph/shape_rules.h>
#include <weft/graph/size_limit.h>

#include <algorithm>
#include <ostream>

namespace weft {

using detail::fail;

Dim::Dim(int64_t min, int64_t max) : min_(min), max_(max) {
  if (min < 0) fail("a dimension cannot be {}; Dim::dynamic() stands for an unknown one", min);
  if (min > max) fail("a dimension's minimum {} is above its maximum {}", min, max);
}

int64_t Dim::value() const {
  if (!is_fixed()) fail("the dimension {} is not fixed", *this);
  return min_;
}

Shape::Shape(std::vector<Dim> dims) : dims_(std::move(dims)) {
  if (rank() > kMaxRank) fail("rank {} is above the limit of {}", rank(), kMaxRank);
  Dim least = 1;
  for (const Dim& dim : dims_) least = least * Dim(std::max<int64_t>(dim.min(), 1));
  if (least.min() > detail::kMostElements) fail("the shape {} has more than 2^56 elements", *this);
}

Shape Shape::unknown_rank() {
  Shape shape;
  shape.has_rank_ = false;
  return shape;
}

const std::vector<Dim>& Shape::dims() const {
  if (!has_rank_) fail("the rank is unknown until the feeds arrive");
  return dims_;
}

const Dim& Shape::operator[](int64_t axis) const { return dims_[normalize_axis(axis, *this)]; }

bool Shape::is_fixed() const { return has_rank_ && std::ranges::all_of(dims_, &Dim::is_fixed); }

Extents Shape::extents() const {
  if (!is_fixed()) fail("the shape {} is not fixed", *this);
  Extents sizes(dims_.size());
  std::ranges::transform(dims_, sizes.begin(), &Dim::min);
  return sizes;
}

Dim Shape::element_count() const {
  if (!has_rank_) return Dim::dynamic();
  Dim count = 1;
  for (const Dim& dim : dims_) count = count * dim;
  return count;
}

bool Shape::contains(const Shape& other) const {
  return !has_rank_ || (other.has_rank_ && std::ranges::equal(dims_, other.dims_, &Dim::contains));
}

std::string to_string(const Dim& dim) {
  if (dim.is_fixed()) return fmt::to_string(dim.min());
  if (dim.max() == Dim::kUnbounded) return fmt::format("[{}..]", dim.min());
  return fmt::format("[{}..{}]", dim.min(), dim.max());
}

std::string to_string(const Shape& shape) {
  return shape.has_rank() ? fmt::format("({})", fmt::join(shape.dims(), ", ")) : "(...)";
}

std::ostream& operator<<(std::ostream& out, const Dim& dim) { return out << to_string(dim); }
std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << to_string(shape); }

}  // namespace weft
