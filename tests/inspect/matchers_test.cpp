#include <weft/testing.h>

#include <gtest/gtest-spi.h>

#include "support/helpers.h"

namespace weft {
namespace {

using testing::Not;

TEST(TensorNear, AddsAnAbsoluteAndARelativeTolerance) {
  const Tensor expected = vector_of({1, 100});
  EXPECT_THAT(vector_of({1.25, 100}), TensorNear(expected, 0.25));
  EXPECT_THAT(vector_of({1, 101}), Not(TensorNear(expected, 0.25)));
  EXPECT_THAT(vector_of({1, 101}), TensorNear(expected, 0.25, 0.01));
  EXPECT_THAT(Tensor(), Not(TensorNear(expected, 1)));
  EXPECT_ERROR(describe_difference(expected, expected, kNan), "a tolerance cannot be nan");
}

TEST(TensorNear, IsExactAboutSpecialValuesAndLargeIntegers) {
  const Values special{kNan, kInf, -kInf, 1};
  for (const double a : special) {
    for (const double b : special) {
      const bool is_same = a == b || (std::isnan(a) && std::isnan(b));
      EXPECT_EQ(!describe_difference(vector_of({a}), vector_of({b}), 1e30, 1), is_same);
    }
  }
  const int64_t large = int64_t{1} << 60;
  EXPECT_THAT(Tensor::full({}, large + 1, DType::i64),
              Not(TensorNear(Tensor::full({}, large, DType::i64), 0)));
}

TEST(TensorNear, SaysHowManyDifferAndWhichAreWorst) {
  EXPECT_EQ(
      describe_difference(tensor({2, 4}, {0, 1, 2, 3, kNan, 9, 4, 5}), Tensor::zeros({2, 4}), 1),
      "6 of 8 elements differ, and the worst are:\n"
      "  [1, 0] is NaN, not 0: off by inf, where 1 is allowed\n"
      "  [1, 1] is 9, not 0: off by 9, where 1 is allowed\n"
      "  [1, 3] is 5, not 0: off by 5, where 1 is allowed\n"
      "  [1, 2] is 4, not 0: off by 4, where 1 is allowed\n"
      "  [0, 3] is 3, not 0: off by 3, where 1 is allowed");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(vector_of({1, 2}), TensorNear(vector_of({1, 3}), 0.5)),
                          "is within 0.5 of f32 (2) [1. 3.]\n  Actual: f32 (2) [1. 2.]");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(counting({2, 1}), TensorNear(counting({2}, DType::f64), 0)),
                          "where it is f32 (2, 1), not f64 (2)");
}

TEST(HasShape, MatchesTensorsAndNodes) {
  const Node x = placeholder("x", {Dim::dynamic(1, 8), 3});
  EXPECT_THAT(counting({2, 3}), HasShape({2, 3}));
  EXPECT_THAT(counting({2, 3}), HasShape(x.shape()));
  EXPECT_THAT(reduce_sum(x), HasShape({}));
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(x, HasShape({2, 3})), "whose shape is ([1..8], 3)");
}

TEST(GradientsMatch, FailsWithTheReport) {
  const Node x = given({0.5});
  const Node y = custom_gradient(x * 2, {x}, [](const Node& g) { return Nodes{g}; });
  EXPECT_NONFATAL_FAILURE(
      EXPECT_TRUE(GradientsMatch(y, {x})),
      "d output[0] / d input0[0] is 1 by its rule, but 2 by finite differences");
}

}  // namespace
}  // namespace weft
