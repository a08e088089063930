#pragma once

#include <weft/graph/dtype.h>

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <string>
#include <vector>

namespace weft {

/// Concrete sizes or strides, one per axis.
using Extents = std::vector<int64_t>;

/// The length of one axis: fixed, or anywhere between two bounds until the feeds arrive.
class Dim {
 public:
  static constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

  template <detail::Integer T>
  Dim(T value) : Dim(static_cast<int64_t>(value), static_cast<int64_t>(value)) {}

  /// Both bounds are inclusive.
  static Dim dynamic(int64_t min = 0, int64_t max = kUnbounded) { return {min, max}; }

  int64_t min() const { return min_; }
  int64_t max() const { return max_; }
  bool is_fixed() const { return min_ == max_; }
  /// Throws unless the length is fixed.
  int64_t value() const;
  bool contains(const Dim& other) const { return min_ <= other.min_ && other.max_ <= max_; }

  bool operator==(const Dim&) const = default;

 private:
  Dim(int64_t min, int64_t max);

  int64_t min_;
  int64_t max_;
};

class Shape {
 public:
  static constexpr int kMaxRank = 32;

  /// A scalar.
  Shape() = default;
  Shape(std::initializer_list<Dim> dims) : Shape(std::vector<Dim>(dims)) {}
  Shape(std::vector<Dim> dims);
  Shape(const std::vector<int64_t>& sizes) : Shape(std::vector<Dim>(sizes.begin(), sizes.end())) {}
  static Shape unknown_rank();

  bool has_rank() const { return has_rank_; }
  /// `rank`, `dims` and `[]` throw when the rank is unknown.
  int rank() const { return static_cast<int>(dims().size()); }
  const std::vector<Dim>& dims() const;
  /// A negative axis counts from the end.
  const Dim& operator[](int64_t axis) const;

  bool is_fixed() const;
  /// Throws unless the shape is fixed.
  Extents extents() const;
  Dim element_count() const;
  /// Whether every concrete shape that `other` allows is one that this allows.
  bool contains(const Shape& other) const;

  bool operator==(const Shape&) const = default;

 private:
  std::vector<Dim> dims_;
  bool has_rank_ = true;
};

/// `3`, `[1..8]`, or `[0..]` without an upper bound.
std::string to_string(const Dim& dim);
/// `([1..8], 3)`, `()` for a scalar, `(...)` for unknown rank.
std::string to_string(const Shape& shape);
std::ostream& operator<<(std::ostream& out, const Dim& dim);
std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace weft
