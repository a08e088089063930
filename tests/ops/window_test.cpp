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

int64_t flops_of(const Node& node) {
  int64_t flops = 0;
  for (const KernelProfile& kernel : Executor().compile({}, {node}).profile({}, 1).kernels) {
    flops += kernel.flops;
  }
  return flops;
}

int64_t kernels_of(const Node& node) {
  const Function f = Executor().compile({}, {node});
  f();
  return f.stats().kernels;
}

TEST(Convolution, TheInputsGradientCostsAboutAsMuchAsTheOutput) {
  for (const Shape& kernel : {Shape{4, 4, 40, 40}, Shape{4, 4, 3, 40}, Shape{4, 4, 39, 38}}) {
    const Node x = given(random_tensor({2, 4, 40, 40}, 1));
    const Node y = conv2d(x, given(random_tensor(kernel, 2)));
    const Node back = vjp(y, {x}, given(random_tensor(y.shape(), 3)))[0];
    EXPECT_LT(flops_of(back), 2 * flops_of(y)) << kernel;
  }
}

TEST(Convolution, ItsKernelsDoNotGrowWithTheStrideOrTheWindow) {
  const Node x = given(random_tensor({1, 1, 2, 2}, 1));
  for (const int64_t size : {3, 100}) {
    const Node w = given(random_tensor({1, 1, size, size}, 2));
    EXPECT_LE(kernels_of(conv_transpose2d(x, w, {.stride = 100})), 4);
  }
  const Node image = given(random_tensor({1, 1, 40, 41}, 3));
  const Node pooled = avg_pool2d(image, 40, {.stride = 1});
  EXPECT_LE(kernels_of(derivative(pooled, image)), 6);
  Values shares;
  for (int at = 0; at < 40 * 41; ++at) shares.push_back(at % 41 % 40 == 0 ? 1 : 2);
  EXPECT_TRUE(gives(1600 * derivative(pooled, image), shares, 1e-6));
}

// conv_transpose2d, term by term.
reference::Array transposed_by_loops(const Tensor& input, const Tensor& weight, const Extents& dims,
                                     const ConvTransposeOptions<Pair>& options) {
  const reference::Array x = to_array(input);
  const reference::Array w = to_array(weight);
  reference::Array y{dims, Values(element_count(dims))};
  reference::for_each_index(x.dims, [&](const reference::Index& at) {
    reference::for_each_index({w.dims[1], w.dims[2], w.dims[3]}, [&](const reference::Index& tap) {
      const int64_t channel = at[1] / (x.dims[1] / options.groups) * w.dims[1] + tap[0];
      const int64_t row =
          at[2] * options.stride.height + tap[1] * options.dilation.height - options.padding.height;
      const int64_t column =
          at[3] * options.stride.width + tap[2] * options.dilation.width - options.padding.width;
      if (row < 0 || row >= dims[2] || column < 0 || column >= dims[3]) return;
      y.values[((at[0] * dims[1] + channel) * dims[2] + row) * dims[3] + column] +=
          x(at) * w({at[1], tap[0], tap[1], tap[2]});
    });
  });
  return y;
}

TEST(Convolution, LongStridesAndWideWindowsAgreeWithLoops) {
  struct Case {
    Shape input;
    Shape weight;
    ConvTransposeOptions<Pair> options;
  };
  const std::vector<Case> cases{
      {{2, 4, 1, 2}, {4, 3, 20, 21}, {.padding = {1, 0}, .groups = 2}},
      {{2, 4, 9, 1}, {4, 3, 2, 50}, {.padding = {0, 3}, .dilation = {1, 2}}},
      {{2, 2, 3, 4}, {2, 1, 9, 8}, {.stride = {7, 6}, .groups = 2, .dilation = {2, 4}}},
      {{1, 3, 3, 2}, {3, 2, 2, 3}, {.stride = {9, 8}, .padding = 4, .output_padding = {8, 1}}},
      {{1, 2, 9, 8}, {2, 2, 4, 12}, {.stride = 10, .padding = {33, 31}}},
      {{1, 1, 4, 4}, {1, 1, 1, 1}, {.stride = 20, .padding = 25}},
  };
  for (const auto& [input, weight, options] : cases) {
    const Tensor x = random_tensor(input, 1, DType::f64);
    const Tensor w = random_tensor(weight, 2, DType::f64);
    const Node y = conv_transpose2d(given(x), given(w), options);
    const reference::Array expected = transposed_by_loops(x, w, y.shape().extents(), options);
    EXPECT_TRUE(gives(y, expected.values, 1e-13)) << input << weight;
  }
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
