#include "support/small_list.h"

namespace weft::detail {
namespace {

using RecordingHalves = SmallList;

TEST_F(RecordingHalves, NarrowingWhatWasWidenedIsAView) {
  const View x = feed("x", {2, 3}, DType::bf16);
  const View turned = ops.map({2, 3}, Expr(x).cast(DType::f32)).move_axis(0, 1);
  EXPECT_EQ(ops.map({3, 2}, Expr(turned).cast(DType::bf16)), x.move_axis(0, 1));
  EXPECT_NE(ops.map({3, 2}, Expr(turned).cast(DType::f16)).buffer, x.buffer);
}

TEST_F(RecordingHalves, AGatherWidensOnlyWhatItPicks) {
  const View wide = ops.map({100}, Expr(feed("x", {100}, DType::f16)).cast(DType::f32));
  list.results = {ops.gather(wide, feed("at", {2}, DType::i64), 0)};
  after({kPrune});
  EXPECT_EQ(list.kernels.size(), 2);
  EXPECT_EQ(list.kernels[0].operands.at(0).dtype, DType::f16);
}

TEST(PoolingHalves, KeepsTheChannelsLast) {
  const Node x = given(random_tensor({2, 8, 6, 6}, 1, DType::bf16));
  const Node taps = given(random_tensor({8, 8, 1, 1}, 2, DType::bf16));
  const Node y = conv2d(max_pool2d(conv2d(x, taps), 2), taps);
  const std::string plan = Executor({.fuse = false}).compile({}, {reduce_sum(y)}).describe_plan();
  EXPECT_THAT(plan, testing::Not(testing::HasSubstr("map (2, 8, 3, 3)")));
}

}  // namespace
}  // namespace weft::detail
