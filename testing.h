// Matchers and assertions for GoogleTest, from the target weft::testing. They are in `weft`: a
// namespace `weft::testing` would hide GoogleTest's own.
#pragma once

#include <weft/weft.h>

#include <gmock/gmock.h>

#include <ostream>

namespace weft {

/// How GoogleTest prints a tensor in a failure.
inline void PrintTo(const Tensor& tensor, std::ostream* out) {
  if (tensor.has_value()) {
    *out << tensor.dtype() << ' ' << tensor.shape() << (tensor.shape().rank() > 1 ? '\n' : ' ');
  }
  *out << tensor;
}

namespace detail {

struct TensorNearMatcher {
  using is_gtest_matcher = void;

  bool MatchAndExplain(const Tensor& actual, std::ostream* out) const {
    if (!actual.has_value()) return false;
    const auto difference = describe_difference(actual, expected, tolerance, relative_tolerance);
    if (difference && out != nullptr) *out << "where " << *difference;
    return !difference;
  }
  void DescribeTo(std::ostream* out) const { describe("is", out); }
  void DescribeNegationTo(std::ostream* out) const { describe("is not", out); }

  void describe(const char* verb, std::ostream* out) const {
    *out << verb << " within " << tolerance;
    if (relative_tolerance != 0) *out << " + " << relative_tolerance << " * |expected|";
    *out << " of ";
    PrintTo(expected, out);
  }

  Tensor expected;
  double tolerance;
  double relative_tolerance;
};

struct ShapeMatcher {
  using is_gtest_matcher = void;

  template <class TensorOrNode>
  bool MatchAndExplain(const TensorOrNode& actual, std::ostream* out) const {
    if (!actual.has_value()) return false;
    if (out != nullptr) *out << "whose shape is " << actual.shape();
    return expected.contains(actual.shape());
  }
  void DescribeTo(std::ostream* out) const { *out << "has the shape " << expected; }
  void DescribeNegationTo(std::ostream* out) const { *out << "lacks the shape " << expected; }

  Shape expected;
};

}  // namespace detail

/// Matches a tensor of the same dtype and shape, each of whose elements is within
/// `tolerance + relative_tolerance * |expected|`. NaN matches NaN.
inline detail::TensorNearMatcher TensorNear(const Tensor& expected, double tolerance,
                                            double relative_tolerance = 0) {
  return {expected.clone(), tolerance, relative_tolerance};
}

/// Matches a tensor or a node. A dynamic length in `shape` matches all within its bounds.
inline detail::ShapeMatcher HasShape(const Shape& shape) { return {shape}; }

/// `check_gradients`, for `EXPECT_TRUE`.
inline ::testing::AssertionResult GradientsMatch(const Operand& y, const std::vector<Node>& xs,
                                                 const Feeds& feeds = {},
                                                 const GradientCheckOptions& options = {}) {
  const GradientCheck check = check_gradients(y, xs, feeds, options);
  return ::testing::AssertionResult(check.ok) << '\n' << check.report << '\n';
}

}  // namespace weft
