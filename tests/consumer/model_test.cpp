// A user's tests. With the conv and the attention, they run the vector loops of each build.
#ifdef HAS_FMT
#include <fmt/format.h>
#endif

#include <weft/testing.h>

using namespace weft;

TEST(Model, HasTheRightGradients) {
  const Node images = variable("images", {2, 2, 5, 5}, init::normal());
  const Node maps = gelu(nn::Conv2d("conv", 2, 3, 2)(images));
  const Node y = attention(maps, maps, maps, {.causal = true});
  EXPECT_THAT(y, HasShape({2, 3, 4, 4}));
  EXPECT_TRUE(GradientsMatch(y, variables(y)));
}

TEST(Model, ComputesTheSameInBothPrecisions) {
  const Node x = variable("x", {37, 50}, init::normal());
  const auto model = [](const Node& a) { return log_softmax(matmul(tanh(a), transpose(exp(a)))); };
  const Tensor expected = evaluate(cast(model(cast(x, DType::f64)), DType::f32));
  EXPECT_THAT(evaluate(model(x)), TensorNear(expected, 1e-3));
}

#ifdef HAS_FMT
TEST(Model, PrintsThroughFmt) {
  const Tensor values = Tensor::of<float>({2}, {1, 2.5});
  EXPECT_EQ(fmt::format("{} {} {}", values.dtype(), values.shape(), values), "f32 (2) [1.  2.5]");
}
#endif
