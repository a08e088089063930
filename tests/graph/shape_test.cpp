#include "support/helpers.h"

namespace weft {
namespace {

TEST(Shape, PrintsBoundsScalarsAndUnknownRank) {
  EXPECT_EQ(to_string(Shape{Dim::dynamic(1, 8), 3, Dim::dynamic()}), "([1..8], 3, [0..])");
  EXPECT_EQ(to_string(Shape{}), "()");
  EXPECT_EQ(to_string(Shape::unknown_rank()), "(...)");
  EXPECT_NE(Shape{}, Shape::unknown_rank());
}

TEST(Shape, TakesAnyIntegerTypeAndNegativeAxes) {
  const Shape shape{size_t{2}, uint8_t{3}, 4L};
  EXPECT_EQ(shape, Shape(std::vector<int64_t>{2, 3, 4}));
  EXPECT_EQ(shape[-1], 4);
  EXPECT_EQ(shape.element_count(), 24);
}

TEST(Shape, RefusesWhatCannotBe) {
  EXPECT_ERROR((Shape{2, -1}), "cannot be -1");
  EXPECT_ERROR(Dim::dynamic(5, 2), "minimum 5 is above its maximum 2");
  EXPECT_ERROR(Dim::dynamic(1, 8).value(), "[1..8] is not fixed");
  EXPECT_ERROR(Shape::unknown_rank().rank(), "rank is unknown");
  EXPECT_ERROR((Shape{2, 3}[2]), "outside [-2, 2)");
  EXPECT_ERROR((Shape{1L << 40, 0, 1L << 40}), "more than 2^56 elements");
  EXPECT_ERROR(Shape(Extents(33, 1)), "above the limit of 32");
}

TEST(Shape, BroadcastKeepsEveryPossibleLengthAndNoOther) {
  EXPECT_EQ(broadcast_shapes(Dim::dynamic(1, 8), Dim(20)), Dim(20));
  EXPECT_EQ(broadcast_shapes(Dim::dynamic(2, 8), Dim::dynamic(5, 9)), Dim::dynamic(5, 8));
  EXPECT_EQ(broadcast_shapes(Dim::dynamic(1, 4), Dim::dynamic(0, 9)), Dim::dynamic(0, 9));
  EXPECT_EQ(broadcast_shapes(Dim::dynamic(2, 8), Dim(9)), std::nullopt);
}

}  // namespace
}  // namespace weft
