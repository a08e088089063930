#include <weft/runtime/cpu/product/row_order.h>

#include "support/small_list.h"

namespace weft::detail {
namespace {

class RowOrder : public SmallList {
 protected:
  // Its rows are (3, 4), and it has 5 columns.
  View product() { return *ops.matmul(feed("a", {12, 2}), feed("b", {2, 5})).reshape({3, 4, 5}); }
};

TEST_F(RowOrder, AProductStoresItsRowsAsAMapReadsThemAndOtherReadersFollow) {
  const View sums = product();
  list.results = {ops.map({5, 4, 3}, Expr(sums.transpose({2, 1, 0})) + feed("w", {5, 4, 3})),
                  ops.reduce(Reducer::sum, sums.dims, sums, {true, false, true})};
  EXPECT_EQ(after({cpu::kOrderRowsForMaps}), R"(
kernel 0: product (3, 4, 5) over 2
  t0 = product('a'[12, 2], 'b'[2, 5])
  b2[3, 4, 5; strides 5, 15, 1] = t0
kernel 1: map (5, 4, 3), 1 op
  t0 = add(b2[5, 4, 3; strides 1, 15, 5], 'w'[5, 4, 3])
  b4[5, 4, 3] = t0
kernel 2: reduce (1, 4, 1) over 15
  t0 = sum(b2[3, 4, 5; strides 5, 15, 1])
  b5[1, 4, 1] = t0
output0 is b4[5, 4, 3]
output1 is b5[1, 4, 1]
)");
}

TEST_F(RowOrder, RowsStayIfAReaderCannotFollow) {
  const View sums = product();
  list.results = {ops.map({5, 4, 3}, Expr(sums.transpose({2, 1, 0})) + feed("w", {5, 4, 3})),
                  ops.matmul(*sums.reshape({12, 5}), feed("c", {5, 2}))};
  const std::string before = after({});
  EXPECT_EQ(after({cpu::kOrderRowsForMaps}), before);
}

TEST(RowOrderInAStep, AnOptimizerGivesALargeConvolutionTheSameWeightAsWithoutFusion) {
  const Node w = variable("w", {64, 80, 3, 3}, init::normal());
  const Node x = variable("x", {2, 80, 5, 5}, init::normal(), {.trainable = false});
  const Updates updates = Sgd({.momentum = 0.9}).minimize(reduce_sum(square(conv2d(x, w))));
  std::vector<Tensor> weights;
  for (const bool fuse : {false, true}) {
    Executor executor({.fuse = fuse});
    const Function step = executor.compile({}, {}, updates);
    EXPECT_EQ(step.describe_plan({}).find("product (1, 3, 3, 80, 64)") != std::string::npos, fuse);
    step();
    weights.push_back(executor.get(w));
  }
  EXPECT_TRUE(has_same_bits(weights[0], weights[1]));
}

}  // namespace
}  // namespace weft::detail
