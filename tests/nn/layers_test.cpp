#include "support/helpers.h"

namespace weft {
namespace {

using testing::ElementsAre;

std::vector<std::string> entries_of(const Node& y) {
  std::vector<std::string> entries;
  for (const Node& x : variables(y)) entries.push_back(name_of(x) + to_string(x.shape()));
  std::ranges::sort(entries);
  return entries;
}

TEST(Layers, HaveTheNamesAndShapesOfPyTorch) {
  const Node images = placeholder("images", {2, 4, 8, 8});
  const Node tokens = placeholder("tokens", {2, 5}, DType::i64);
  EXPECT_THAT(entries_of(nn::Conv2d("c", 4, 6, {3, 2}, {.groups = 2})(images)),
              ElementsAre("c.bias(6)", "c.weight(6, 2, 3, 2)"));
  EXPECT_THAT(entries_of(nn::ConvTranspose1d("c", 4, 6, 3, {.bias = false})(flatten(images, 2))),
              ElementsAre("c.weight(4, 6, 3)"));
  EXPECT_THAT(entries_of(nn::RmsNorm("r", 8)(nn::LayerNorm("n", {8, 8})(images))),
              ElementsAre("n.bias(8, 8)", "n.weight(8, 8)", "r.weight(8)"));
  EXPECT_THAT(entries_of(nn::MultiheadAttention("a", 8, 2)(nn::Embedding("e", 9, 8)(tokens))),
              ElementsAre("a.in_proj_bias(24)", "a.in_proj_weight(24, 8)", "a.out_proj.bias(8)",
                          "a.out_proj.weight(8, 8)", "e.weight(9, 8)"));
  EXPECT_ERROR(nn::Conv2d("c", 4, 6, 3, {.groups = 4}), "does not divide both 4 and 6 channels");
  EXPECT_ERROR(nn::MultiheadAttention("a", 8, 3), "3 heads do not divide the width 8");
  EXPECT_ERROR(nn::LayerNorm("n", 7, {.affine = false})(images), "does not match the last axes");
}

TEST(Layers, SelfAttentionIsAttentionToItself) {
  const nn::MultiheadAttention layer("a", 8, 2, {.bias_init = init::normal()});
  const Node x = given(random_tensor({2, 5, 8}, 1));
  EXPECT_TRUE(is_near(evaluate(layer(x, {.causal = true})),
                      evaluate(layer(x, x, x, {.causal = true})), 1e-6));
}

TEST(Layers, ComputeInAHalfTypeOverF32Weights) {
  const nn::Conv1d conv("c", 2, 4, 3, {.padding = 1});
  const nn::BatchNorm batch("b", 4);
  const nn::LayerNorm norm("n", 8);
  const nn::MultiheadAttention mix("a", 8, 2);
  const auto model = [&](const Node& x) {
    nn::Pass pass{.training = true};
    return mix(norm(batch(conv(x), pass)));
  };
  const Node x = given(random_tensor({3, 2, 8}, 1));
  const Node y = model(cast(x, DType::bf16));
  EXPECT_EQ(y.dtype(), DType::bf16);
  EXPECT_EQ(derivative(y, conv.weight).dtype(), DType::f32);
  EXPECT_TRUE(is_near(evaluate(cast(y, DType::f32)), evaluate(model(x)), 0.02));
}

TEST(BatchNorm, TrainingTracksWhatInferenceUses) {
  const nn::BatchNorm norm("n", 1, {.eps = 0, .momentum = 0.5});
  const Node x = given(tensor({2, 1}, {1, 5}));
  nn::Pass training{.training = true};
  const Node y = norm(x, training);
  nn::Pass inference;
  const Node served = norm(x, inference);
  EXPECT_TRUE(inference.updates.empty());
  EXPECT_THAT(trainable_variables(served), testing::SizeIs(3));

  Executor executor;
  EXPECT_TRUE(is_near(executor.compile({}, {y}, training.updates)()[0], tensor({2, 1}, {-1, 1})));
  EXPECT_EQ(executor.get(norm.running_mean).item<float>(), 1.5);
  EXPECT_EQ(executor.get(norm.running_var).item<float>(), 4.5);
  const double root = std::sqrt(4.5);
  EXPECT_TRUE(is_near(executor.evaluate(served), tensor({2, 1}, {-0.5 / root, 3.5 / root}), 1e-6));
}

TEST(BatchNorm, TracksAVarianceThatFitsOnlyWithItsMomentum) {
  const nn::BatchNorm norm("n", 1);
  nn::Pass pass{.training = true};
  const Node y = norm(given(tensor({2, 1}, {-2e19, 2e19})), pass);
  Executor executor;
  executor.compile({}, {y}, pass.updates)();
  EXPECT_FLOAT_EQ(executor.get(norm.running_var).item<float>(), 8e37F);
}

TEST(BatchNorm, UsedTwiceInOnePassTracksBothBatches) {
  const nn::BatchNorm norm("n", 1, {.momentum = 0.5});
  nn::Pass pass{.training = true};
  norm(given(tensor({2, 1}, {1, 5})), pass);
  norm(given(tensor({1, 1, 2}, {10, 11})), pass);
  Executor executor;
  executor.compile({}, {}, pass.updates)();
  EXPECT_EQ(executor.get(norm.running_mean).item<float>(), 6);
  EXPECT_EQ(executor.get(norm.num_batches_tracked).item<int>(), 2);
}

TEST(BatchNorm, TrainingOnOneValuePerChannelIsAnError) {
  const nn::BatchNorm norm("n", 3);
  nn::Pass pass{.training = true};
  EXPECT_ERROR(evaluate(batch_norm(full({1, 3, 1}, 0), {}, {})), "more than one value per channel");
  EXPECT_ERROR(norm(placeholder("x", {2, 4}), pass), "one value for each channel of (2, 4)");
  EXPECT_TRUE(pass.updates.empty());
  const Node x = placeholder("x", {Dim::dynamic(), 3});
  const Node y = norm(x, pass);
  Executor executor;
  for (const Nodes& outputs : {Nodes{y}, Nodes{}}) {
    const Function step = executor.compile({x}, outputs, pass.updates);
    EXPECT_ERROR(step({Tensor::zeros({1, 3})}), "but the input is (1, 3), at layers_test.cpp");
  }
  EXPECT_EQ(executor.get(norm.num_batches_tracked).item<int>(), 0);
}

TEST(LayerNorm, KeepsItsDigitsFarFromZero) {
  const double unit = 1 / std::sqrt(1.25);
  EXPECT_TRUE(gives(layer_norm(given({40000, 40001, 40002, 40003}), {}, {}, {.eps = 0}),
                    {-1.5 * unit, -0.5 * unit, 0.5 * unit, 1.5 * unit}, 1e-6));
}

TEST(DropoutLayer, DrawsFromItsOwnStreamInTrainingOnly) {
  const nn::Dropout layer("block.drop", 0.1);
  const Node x = given(Tensor::full({8}, 1));
  EXPECT_TRUE(layer(x, {}).is(x));
  Executor executor;
  executor.evaluate(layer(x, {.training = true}));
  EXPECT_TRUE(executor.state().contains("random.block.drop"));
}

}  // namespace
}  // namespace weft
