#include "support/helpers.h"

namespace weft {
namespace {

TEST(MaxPool, TheFirstMaximumTakesTheGradient) {
  const Node x = given(tensor({1, 1, 2, 4}, {1, 2, 5, kNan, 2, 2, 6, 7}));
  EXPECT_TRUE(gives(max_pool2d(x, 2), {2, kNan}));
  EXPECT_TRUE(gives(derivative(max_pool2d(x, 2), x), {0, 1, 0, 1, 0, 0, 0, 0}));
  const Node low = given(tensor({1, 1, 2}, {-kInf, -kInf}));
  EXPECT_TRUE(gives(derivative(max_pool1d(low, 2, {.padding = 1}), low), {1, 1}));
}

TEST(Convolution, CarriesTheBoundsOfDynamicShapes) {
  const Node x = placeholder("x", {Dim::dynamic(), 3, Dim::dynamic(8, 32), Dim::dynamic()});
  const Node w = placeholder("w", {6, 3, 3, 3});
  const Node y = conv2d(x, w, {.stride = 2, .padding = 1});
  EXPECT_EQ(y.shape(), (Shape{Dim::dynamic(), 6, Dim::dynamic(4, 16), Dim::dynamic(1)}));
  EXPECT_EQ(max_pool2d(y, 2).shape()[2], Dim::dynamic(2, 8));
  EXPECT_EQ(conv_transpose2d(y, w, {.stride = 2}).shape()[2], Dim::dynamic(9, 33));
}

TEST(Convolution, TakesAnEmptyBatch) {
  const Node x = given(Tensor::zeros({0, 1, 4, 4}));
  const Node w = given(Tensor::full({2, 1, 1, 1}, 1));
  const Node y = avg_pool2d(max_pool2d(conv2d(x, w, {.padding = 1}), 2, {.stride = 1}), 2);
  EXPECT_EQ(evaluate(y).shape(), (Shape{0, 2, 2, 2}));
  EXPECT_TRUE(gives(derivative(y, w), {0, 0}));
}

TEST(Convolution, CopiesNoPatchesAndIsTheSameOnAnyThreads) {
  const Node x = given(random_tensor({8, 16, 30, 30}, 1));
  const Node w = given(random_tensor({16, 16, 5, 5}, 2));
  const Nodes grads = gradients(reduce_sum(square(conv2d(x, w, {.padding = 2}))), {x, w});
  const Function single = Executor({.threads = 1}).compile({}, grads);
  const Tensors expected = single();
  const Tensors threaded = Executor({.threads = 3}).compile({}, grads)();
  for (size_t i = 0; i < 2; ++i) EXPECT_TRUE(has_same_bits(threaded[i], expected[i]));
  // The patches alone would take 25 times the input.
  EXPECT_LT(single.stats().arena_bytes, 6 * std::ssize(expected[0].bytes()));
}

TEST(Convolution, WritesItsActivationIntoTheNextOnesPadding) {
  const Node x = given(random_tensor({3, 4, 9, 7}, 1));
  const Node w = given(random_tensor({4, 4, 3, 3}, 2));
  const Node hidden = tanh(conv2d(x, w) + 1);
  const Nodes outputs{conv2d(hidden, w, {.padding = 1}), reduce_sum(hidden, {0, 1})};
  const Function fused = Executor().compile({}, outputs);
  const Tensors expected = Executor({.fuse = false}).compile({}, outputs)();
  for (size_t i = 0; i < 2; ++i) EXPECT_TRUE(is_near(fused()[i], expected[i], 1e-6));
  EXPECT_THAT(fused.profile({}, 1).table(),
              testing::HasSubstr("product (1, 3, 7, 5, 4) over 36, 2 ops"));
}

TEST(Convolution, MistakesAreNamed) {
  const Node x = placeholder("x", {2, 4, 5, 5});
  const Node w = placeholder("w", {6, 4, 3, 3});
  EXPECT_ERROR(conv2d(x, w, {.groups = 2}), "has 4 channels, but the weight (6, 4, 3, 3) with");
  EXPECT_ERROR(conv2d(x, w, {.groups = 4}), "groups = 4 does not divide");
  EXPECT_ERROR(conv2d(x, w, {.dilation = 3}), "a window of 7 does not fit a length of 5");
  EXPECT_ERROR(conv2d(x, w, {.stride = 0}),
               "conv2d: the stride is 0, outside [1, 2^30], at window");
  EXPECT_ERROR(conv2d(x, w, {.padding = -1}), "the padding is -1");
  EXPECT_ERROR(conv1d(x, w), "must have the axes (batch, channels, length), not the shape (2, 4");
  EXPECT_ERROR(conv2d(x, cast(w, DType::f64)), "use cast");
  EXPECT_ERROR(conv_transpose2d(x, w), "has 4 channels, but the weight (6, 4, 3, 3) takes 6");
  EXPECT_ERROR(conv_transpose2d(conv2d(x, w), w, {.output_padding = 1}), "below the stride");
  EXPECT_ERROR(conv_transpose2d(conv2d(x, w), w, {.padding = 3}), "gives no output");
  EXPECT_ERROR(max_pool2d(x, 2, {.padding = 2}), "more than half the window");
  EXPECT_ERROR(avg_pool2d(x, 6), "a window of 6 does not fit");
}

}  // namespace
}  // namespace weft
