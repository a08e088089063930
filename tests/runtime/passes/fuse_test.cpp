#include "support/small_list.h"

namespace weft::detail {
namespace {

using Fuse = SmallList;

TEST_F(Fuse, PutsMapsBeforeAndAfterAReduction) {
  const View x = feed("x", {2, 3});
  const View sums = ops.reduce(Reducer::sum, {2, 3}, ops.map({2, 3}, exp(Expr(x))), {false, true});
  list.results = {ops.map({2, 1}, log(Expr(sums)))};
  EXPECT_EQ(after({kSeparateRoots, kFuse}), R"(
kernel 0: reduce (2, 1) over 3, 2 ops
  t0 = exp('x'[2, 3])
  t1 = sum(t0)
  t2 = log(t1)
  output0[2, 1] = t2
)");
}

TEST_F(Fuse, AlsoStoresAValueThatOthersNeed) {
  const View a = feed("a", {2, 3});
  const View product = ops.matmul(a, feed("b", {3, 4}));
  list.results = {ops.map({2, 4}, tanh(Expr(product))), product};
  EXPECT_EQ(after({kSeparateRoots, kFuse}), R"(
kernel 0: product (2, 4) over 3, 1 op
  t0 = product('a'[2, 3], 'b'[3, 4])
  t1 = tanh(t0)
  output0[2, 4] = t1
  output1[2, 4] = t0
)");
}

TEST_F(Fuse, MovesAReaderToTheSplitAxesOfAMap) {
  const View doubled = ops.map({3, 2}, Expr(feed("x", {3, 1})) * feed("pair", {2}));
  list.results = {ops.map({6}, Expr(*doubled.reshape({6})) + feed("y", {6}))};
  EXPECT_EQ(after({kSeparateRoots, kFuse}), R"(
kernel 0: map (3, 2), 2 ops
  t0 = multiply('x'[3, 2; strides 1, 0], 'pair'[3, 2; strides 0, 1])
  t1 = add(t0, 'y'[3, 2])
  output0[3, 2] = t1
)");
}

TEST_F(Fuse, ComputesNothingTwice) {
  const View row = ops.map({3}, exp(Expr(feed("row", {3}))));
  list.results = {ops.map({2, 3}, Expr(feed("x", {2, 3})) * row)};
  const std::string before = after({kSeparateRoots});
  EXPECT_EQ(after({kFuse}), before);
}

TEST_F(Fuse, LeavesTheOperandsOfAKernelWithoutStages) {
  const View x = ops.map({4}, exp(Expr(feed("x", {4}))));
  list.results = {ops.map({4}, -Expr(ops.scan(x, x, 0)))};
  const std::string before = after({kSeparateRoots});
  EXPECT_EQ(after({kFuse}), before);
}

}  // namespace
}  // namespace weft::detail
