#include "support/small_list.h"

namespace weft::detail {
namespace {

class MergeRepeats : public SmallList {
 protected:
  // The exponential of `x`, put at this place among zeros.
  View exp_of_padded(int64_t start) {
    const View padded = ops.allocate({4}, DType::f32);
    ops.store(padded, 0, Write::replace);
    ops.store(padded.slice(0, start, 2), x, Write::replace);
    return ops.map({4}, exp(Expr(padded)));
  }

  View x = feed("x", {2});
};

TEST_F(MergeRepeats, MergesBuffersThatAreAssembledAlikeAndAllThatFollows) {
  list.results = {exp_of_padded(1), exp_of_padded(1)};
  EXPECT_EQ(after({kMergeRepeats, kPrune}), R"(
kernel 0: map (4)
  b1[4] = 0.0
kernel 1: map (2)
  b1[2; offset 1] = 'x'[2]
kernel 2: map (4), 1 op
  t0 = exp(b1[4])
  b2[4] = t0
output0 is b2[4]
output1 is b2[4]
)");
}

TEST_F(MergeRepeats, LeavesPiecesAtOtherPlacesAndCallbacks) {
  const auto called = [&] { return ops.host({x}, {2}, DType::f32, [](auto&&...) {}); };
  list.results = {exp_of_padded(1), exp_of_padded(2), called(), called()};
  const std::string before = after({});
  EXPECT_EQ(after({kMergeRepeats, kPrune}), before);
}

TEST(MinimizingLayerByLayer, SharesOneBackwardPass) {
  Node x = given(random_tensor({1, 2, 4, 4}, 1));
  std::vector<Nodes> layers;
  for (int layer = 0; layer < 6; ++layer) {
    const nn::Conv2d conv("conv" + std::to_string(layer), 2, 2, 3, {.padding = 1});
    x = relu(conv(x));
    layers.push_back({conv.weight, conv.bias});
  }
  const Node loss = reduce_sum(square(x));
  const Sgd sgd({.learning_rate = 0.1});
  Updates in_turn;
  Nodes all;
  for (const Nodes& layer : layers) {
    in_turn += sgd.minimize(loss, layer);
    all.insert(all.end(), layer.begin(), layer.end());
  }
  const auto kernels_of = [](const Updates& updates) {
    const Function step = Executor().compile({}, {}, updates);
    step();
    return step.stats().kernels;
  };
  EXPECT_EQ(kernels_of(in_turn), kernels_of(sgd.minimize(loss, all)));
}

}  // namespace
}  // namespace weft::detail
