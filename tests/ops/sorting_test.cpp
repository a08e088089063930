#include "support/helpers.h"

namespace weft {
namespace {

TEST(Sorting, IsStableAndTakesNanAsTheLargest) {
  const Node x = given({2, kNan, -kInf, 2, 0, -0.0, kNan, kInf});
  EXPECT_TRUE(gives(argsort(x), {2, 4, 5, 0, 3, 7, 1, 6}));
  EXPECT_TRUE(gives(argsort(x, 0, {.descending = true}), {1, 6, 7, 0, 3, 4, 5, 2}));
  EXPECT_TRUE(gives(topk(x, 4).indices, {1, 6, 7, 0}));
  EXPECT_TRUE(gives(topk(x, 2, {.largest = false}).values, {-kInf, 0}));
  EXPECT_TRUE(gives(searchsorted(sort(x), given({2, kNan})), {3, 6}));
  EXPECT_TRUE(gives(searchsorted(sort(x), given({2, kNan}), {.right = true}), {5, 8}));
}

TEST(Sorting, TellsApartIntegersThatF64DoesNot) {
  const int64_t large = int64_t{1} << 60;
  EXPECT_TRUE(gives(argsort(given(Tensor::of<int64_t>({2}, {large + 1, large}))), {1, 0}));
}

TEST(Sorting, TakesNothing) {
  EXPECT_TRUE(gives(sort(given(Values{})), {}));
  EXPECT_TRUE(gives(topk(given({1, 2}), 0).values, {}));
  EXPECT_TRUE(gives(searchsorted(given(Values{}), given({1, 2})), {0, 0}));
}

TEST(Sorting, RefusesAKPastTheLength) {
  EXPECT_ERROR(topk(given({1, 2}), 3), "topk: k is 3, but the axis has 2 elements");
  EXPECT_ERROR(topk(given({1, 2}), -1), "k cannot be -1");
  const Node x = placeholder("x", {Dim::dynamic()});
  EXPECT_ERROR(evaluate(topk(x, 3).values, {{x, vector_of({1, 2})}}), "k is 3, but the axis has 2");
  EXPECT_ERROR(searchsorted(eye(2), given({1})), "the sorted values");
}

TEST(Picking, RefusesWhatIsOutOfRange) {
  const Node x = given(counting({2, 3}));
  EXPECT_ERROR(select(x, 1, 3), "select: the index 3 is outside axis 1 of (2, 3)");
  EXPECT_ERROR(select(x, 0, -3), "the index -3 is outside");
  EXPECT_ERROR(diagonal(given({1})), "has no two axes");
  EXPECT_ERROR(eye(-1), "eye: ");
  EXPECT_TRUE(gives(select(x, 0, -2), {0, 1, 2}));
  EXPECT_TRUE(gives(diagonal(x, -7), {}));
  EXPECT_TRUE(gives(roll(x, 2), {4, 5, 0, 1, 2, 3}));
  EXPECT_TRUE(gives(roll(given(Values{}), 2, 0), {}));
}

TEST(Resampling, KeepsNanWithinItsWindowAndRefusesBadSizes) {
  const Node x = given(tensor({1, 5}, {kNan, 1, 2, 3, 4}));
  EXPECT_TRUE(gives(adaptive_avg_pool2d(x, {1, 2}), {kNan, 3}, 1e-6));
  EXPECT_ERROR(adaptive_avg_pool2d(x, 0), "the size cannot be 0");
  EXPECT_ERROR(interpolate(x, {-1}), "interpolate: ");
  EXPECT_ERROR(interpolate(given(Values{}), {2}), "has no elements to resample");
  EXPECT_ERROR(interpolate(x, {2}, {.align_corners = true}), "linear and cubic");
  EXPECT_ERROR(rope(x), "must have an even length");
  EXPECT_ERROR(group_norm(x, 2), "groups = 2 does not divide the channels of (1, 5)");
}

}  // namespace
}  // namespace weft
