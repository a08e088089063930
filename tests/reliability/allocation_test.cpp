#include <weft/weft.h>

#include <gtest/gtest.h>

#include "heap.h"

namespace weft {
namespace {

template <class Action>
int64_t allocations_of(const Action& action) {
  const int64_t before = heap_use().allocations;
  action();
  return heap_use().allocations - before;
}

TEST(Allocation, TrainingStepsAllocateNothingOnceTheirPlansExist) {
  const Node x = placeholder("x", {Dim::dynamic(1, 128), 784});
  const Node y = placeholder("y", {Dim::dynamic(1, 128)}, DType::i64);
  const Node hidden = relu(nn::Linear("fc1", 784, 256)(x));
  const Node loss = cross_entropy(nn::Linear("fc2", 256, 10)(hidden), y);
  const Tensor images = Tensor::full({128, 784}, 0.5);
  const Tensor labels = Tensor::zeros({128}, DType::i64);
  const Tensor few_images = Tensor::full({5, 784}, 0.5);
  const Tensor few_labels = Tensor::zeros({5}, DType::i64);
  for (const int threads : {1, 2}) {
    const Function step =
        Executor({.threads = threads}).compile({x, y}, {loss}, Adam().minimize(loss));
    std::vector<Tensor> results;
    const auto both_shapes = [&] {
      step.run({images, labels}, results);
      step.run({few_images, few_labels}, results);
    };
    EXPECT_GT(allocations_of(both_shapes), 0);
    for (int round = 0; round < 10; ++round) EXPECT_EQ(allocations_of(both_shapes), 0);
  }
}

TEST(Allocation, ConvolutionAttentionAndDropoutAllocateNothing) {
  const Node x = placeholder("x", {4, 3, 24, 24});
  nn::Pass pass{.training = true};
  const Node features =
      nn::BatchNorm("norm", 16)(nn::Conv2d("conv", 3, 16, 3, {.padding = 1})(x), pass);
  const Node tokens = swapaxes(flatten(max_pool2d(features, 2), 2), 1, 2);
  const Node mixed = nn::MultiheadAttention("mix", 16, 2)(dropout(tokens), {.causal = true});
  const Node loss = reduce_mean(square(layer_norm(mixed) - 1));
  const Function step =
      Executor({.threads = 2}).compile({x}, {loss}, pass.updates + AdamW().minimize(loss));
  const std::vector feeds{init::normal()(x.shape(), DType::f32, 1)};
  std::vector<Tensor> results = step(feeds);
  EXPECT_EQ(allocations_of([&] { step.run(feeds, results); }), 0);
}

TEST(Allocation, InferenceAllocatesNothingWhenItsWeightsHaveChanged) {
  const Node x = placeholder("x", {2, 32, 18, 18});
  const Node features = nn::Conv2d("conv", 32, 32, 3)(x);
  const Node loss = reduce_mean(square(nn::Linear("fc", 256, 64)(flatten(features, 2))));
  Executor executor({.threads = 2});
  const Function step = executor.compile({x}, {loss}, Sgd().minimize(loss));
  const Function infer = executor.compile({x}, {loss});
  const std::vector feeds{Tensor::full(x.shape(), 1)};
  std::vector<Tensor> results;
  const auto both = [&] {
    step.run(feeds, results);
    infer.run(feeds, results);
  };
  both();
  EXPECT_GT(infer.stats().derived_bytes, 0);
  EXPECT_EQ(allocations_of(both), 0);
}

TEST(Allocation, LoopsBranchesAndVmapAllocateNothing) {
  using Nodes = std::vector<Node>;
  const Node x = placeholder("x", {Dim::dynamic(), 16, 8});
  const Node start = nn::Lstm("rnn", 8, 64)(x).h;
  const Node path = odeint([](const Node& y, const Node& /*t*/) { return -tanh(y); }, start,
                           constant(Tensor::of<float>({2}, {0, 1})));
  const auto folded = [](const Nodes& row) {
    return cond(
        reduce_sum(row[0]) > 0, [&] { return row; }, [&] { return Nodes{sin(row[0])}; });
  };
  const Node loss = reduce_mean(square(vmap(folded, {path})[0]));
  const Function step = Executor({.threads = 2}).compile({x}, {loss}, Adam().minimize(loss));
  const std::vector feeds{init::normal()({30, 16, 8}, DType::f32, 1)};
  std::vector<Tensor> results = step(feeds);
  EXPECT_EQ(allocations_of([&] { step.run(feeds, results); }), 0);
}

TEST(Allocation, FedAxesAndLargeReductionsAllocateNothing) {
  const Node x = placeholder("x", {512, 512});
  const Node axis = placeholder("axis", {}, DType::i64);
  const Function f =
      Executor({.threads = 2}).compile({x, axis}, {reduce_var(x, axis), cumsum(x, 0)});
  const Tensor data = Tensor::zeros({512, 512});
  const std::vector axes{Tensor::full({}, 0, DType::i64), Tensor::full({}, 1, DType::i64)};
  std::vector<Tensor> results;
  const auto both_axes = [&] {
    for (const Tensor& value : axes) f.run({data, value}, results);
  };
  both_axes();
  EXPECT_EQ(allocations_of(both_axes), 0);
}

}  // namespace
}  // namespace weft
