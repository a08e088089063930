// `./dev oracle` also compares each optimizer with PyTorch's over 20 steps.
#include <cmath>

#include "support/helpers.h"

namespace weft {
namespace {

// A weight that starts at 1, after steps with these gradients.
double after(const Optimizer& optimizer, const Values& gradients) {
  const Node w = variable("w", Tensor::full({}, 1, DType::f64));
  const Node g = placeholder("g", {}, DType::f64);
  Executor executor;
  const Function step = executor.compile({g}, {}, optimizer.minimize(w * g));
  for (const double gradient : gradients) step({Tensor::full({}, gradient, DType::f64)});
  return executor.get(w).item<double>();
}

TEST(Optimizer, SgdWithMomentumNesterovAndDecay) {
  EXPECT_DOUBLE_EQ(after(Sgd({.learning_rate = 0.1}), {1, 2}), 0.7);
  EXPECT_DOUBLE_EQ(after(Sgd({.learning_rate = 0.1, .momentum = 0.5}), {1, 2}), 0.65);
  EXPECT_DOUBLE_EQ(after(Sgd({.learning_rate = 0.1, .momentum = 0.5, .nesterov = true}), {1, 2}),
                   0.525);
  EXPECT_DOUBLE_EQ(after(Sgd({.learning_rate = 0.1, .weight_decay = 2}), {1}), 0.7);
}

TEST(Optimizer, AdamAddsEpsilonAfterBiasCorrection) {
  EXPECT_NEAR(after(Adam({.learning_rate = 0.1}), {1}), 0.9, 1e-8);
  EXPECT_NEAR(after(Adam({.learning_rate = 0.1, .eps = 1}), {1}), 0.95, 1e-14);
  const double second = (0.09 + 0.3) / 0.19 / std::sqrt((0.000999 + 0.009) / 0.001999);
  EXPECT_NEAR(after(Adam({.learning_rate = 0.1, .eps = 0}), {1, 3}), 0.9 - 0.1 * second, 1e-13);
}

TEST(Optimizer, TheOthersTakeTheirKnownSteps) {
  EXPECT_NEAR(after(AdamW({.learning_rate = 0.1, .weight_decay = 0.5}), {1}), 0.85, 1e-8);
  EXPECT_NEAR(after(AdaGrad({.learning_rate = 0.1}), {3, 4}), 0.82, 1e-10);
  EXPECT_NEAR(after(RmsProp({.learning_rate = 0.01}), {2}), 0.9, 1e-8);
  EXPECT_NEAR(after(Lamb({.learning_rate = 0.1}), {5, 5}), 0.81, 1e-12);
  const AdamOptions forgetful{.learning_rate = 0.1, .beta1 = 0, .beta2 = 0, .amsgrad = true};
  EXPECT_NEAR(after(Adam(forgetful), {4, 1}), 0.875, 1e-8);
}

TEST(Optimizer, AdamsFirstStepIsTheRateForAnyNumberOfParameters) {
  Nodes weights;
  Node loss = full({}, 0);
  for (int index = 0; index < 12; ++index) loss += reduce_sum(weights.emplace_back(given({0, 0})));
  Executor executor;
  executor.compile({}, {}, Adam({.learning_rate = 0.1}).minimize(loss))();
  for (const Node& w : weights)
    EXPECT_TRUE(is_near(executor.get(w), vector_of({-0.1, -0.1}), 1e-7));
}

TEST(Optimizer, StateIsSharedByCallsAndIsF32ForHalfVariables) {
  const Node w = variable("w", Tensor::zeros({2}, DType::bf16));
  const Node frozen = variable("frozen", Tensor::full({2}, 1, DType::bf16), {.trainable = false});
  const Adam adam;
  Executor executor;
  executor.compile({}, {}, adam.minimize(reduce_sum(w * frozen + w)))();
  executor.compile({}, {}, adam.minimize(reduce_sum(w)))();
  const State state = executor.state();
  EXPECT_THAT(state, testing::ElementsAre(
                         testing::Key("adam.exp_avg.w"), testing::Key("adam.exp_avg_sq.w"),
                         testing::Key("adam.step.w"), testing::Key("frozen"), testing::Key("w")));
  EXPECT_EQ(state.at("adam.step.w").item<int>(), 2);
  EXPECT_EQ(state.at("adam.exp_avg.w").dtype(), DType::f32);
  EXPECT_TRUE(is_near(state.at("frozen"), {{2}, {1, 1}}));
}

TEST(Optimizer, TheRateCanBeFedAndTheDecaySetPerVariable) {
  const Node rate = placeholder("rate", {});
  const Node w = variable("weight", vector_of({1}));
  const Node b = variable("bias", vector_of({1}));
  const Sgd sgd({.learning_rate = rate,
                 .weight_decay = [](const Node& v) { return name_of(v) == "bias" ? 0 : 1; }});
  Executor executor;
  executor.compile({rate}, {}, sgd.minimize(reduce_sum(w + b)))({Tensor::full({}, 0.25)});
  EXPECT_EQ(executor.get(w).item<double>(), 0.5);
  EXPECT_EQ(executor.get(b).item<double>(), 0.75);
}

TEST(Optimizer, AFedRateChangesWithoutANewPlan) {
  const Node rate = placeholder("rate", {});
  const Node w = variable("w", Tensor::full({}, 1));
  Executor executor;
  const Function step =
      executor.compile({rate}, {}, AdamW({.learning_rate = rate, .weight_decay = 0.5}).minimize(w));
  for (const double fed : {0.1, 0.0, 0.2}) step({Tensor::full({}, fed)});
  EXPECT_NEAR(executor.get(w).item<double>(), 0.85 * 0.9 - 0.2, 1e-7);
  EXPECT_EQ(step.stats().plans_built, 1);
}

TEST(Optimizer, EveryOptimizerTakesTheDecayOfEachVariable) {
  const PerVariable decay = [](const Node& v) { return name_of(v) == "weight" ? 0.5 : 0; };
  const auto decays_only_the_weight = [](const Optimizer& optimizer) {
    const Node w = variable("weight", vector_of({1}));
    const Node b = variable("bias", vector_of({1}));
    Executor executor;
    executor.compile({}, {}, optimizer.apply({w, b}, {zeros_like(w), zeros_like(b)}))();
    return executor.get(w).item<double>() < 1 && executor.get(b).item<double>() == 1;
  };
  EXPECT_TRUE(decays_only_the_weight(AdaGrad({.weight_decay = decay})));
  EXPECT_TRUE(decays_only_the_weight(RmsProp({.weight_decay = decay})));
  EXPECT_TRUE(decays_only_the_weight(Adam({.weight_decay = decay})));
  EXPECT_TRUE(decays_only_the_weight(AdamW({.weight_decay = decay})));
  EXPECT_TRUE(decays_only_the_weight(Lamb({.weight_decay = decay})));
}

TEST(Optimizer, AFrozenLayerPassesGradientsOnAndNeitherMovesNorDecays) {
  const nn::Linear first("first", 1, 1, {.bias = false, .weight_init = init::ones()});
  const nn::Linear frozen("frozen", 1, 1,
                          {.bias = false, .trainable = false, .weight_init = init::constant(3)});
  const Sgd sgd({.learning_rate = 0.125, .momentum = 0.5, .weight_decay = 1});
  Executor executor;
  executor.compile({}, {}, sgd.minimize(reduce_sum(frozen(first(full({1}, 1))))))();
  EXPECT_EQ(executor.get(first.weight).item<double>(), 0.5);
  EXPECT_EQ(executor.get(frozen.weight).item<double>(), 3);
  EXPECT_FALSE(executor.state().contains("sgd.step.frozen.weight"));
}

TEST(Optimizer, ATiedWeightHasOneUpdateAndOneEntry) {
  const Node w = variable("w", Tensor::full({}, 3));
  const Sgd sgd({.learning_rate = 0.25});
  for (const Updates& updates : {sgd.minimize(w * w), sgd.minimize(w * w, {w, w})}) {
    Executor executor;
    executor.compile({}, {}, updates)();
    EXPECT_EQ(executor.get(w).item<double>(), 1.5);
    EXPECT_THAT(executor.state(),
                testing::ElementsAre(testing::Key("sgd.step.w"), testing::Key("w")));
  }
  EXPECT_ERROR(sgd.apply({w, w}, {w, w}), "'w' is listed twice");
  const Node namesake = variable("w", Tensor::full({}, 3));
  EXPECT_ERROR(Executor().compile({}, {}, sgd.minimize(w * namesake)),
               "another variable is named 'w' too");
}

TEST(Optimizer, StateIsF32ForF16VariablesToo) {
  // The square of this gradient is 0 in f16.
  const Node w = variable("w", Tensor::zeros({}, DType::f16));
  Executor executor;
  executor.compile({}, {}, Adam({.learning_rate = 0.125}).minimize(w * 1e-4))();
  EXPECT_EQ(executor.state().at("adam.exp_avg_sq.w").dtype(), DType::f32);
  EXPECT_TRUE(is_near(executor.get(w), tensor({}, {-0.125}, DType::f16)));
}

TEST(Optimizer, MasterWeightsKeepStepsThatBf16WouldRoundAway) {
  const auto weight_after_small_steps = [](DType stored) {
    const nn::Linear layer("layer", 1, 1,
                           {.bias = false, .dtype = stored, .weight_init = init::ones()});
    const Node y = layer(full({1}, 1, DType::bf16));
    EXPECT_EQ(y.dtype(), DType::bf16);
    Executor executor;
    const Function step =
        executor.compile({}, {}, Sgd({.learning_rate = 0x1p-10}).minimize(reduce_sum(y)));
    for (int taken = 0; taken < 64; ++taken) step();
    return executor.get(layer.weight);
  };
  EXPECT_TRUE(is_near(weight_after_small_steps(DType::f32), tensor({1, 1}, {0.9375})));
  EXPECT_TRUE(is_near(weight_after_small_steps(DType::bf16), tensor({1, 1}, {1}, DType::bf16)));
}

TEST(Optimizer, ANetworkLearnsInBf16OverMasterWeights) {
  const Node x = constant(random_tensor({64, 2}, 1));
  const Node target = reduce_prod(x, 1, {.keepdims = true});
  const Node hidden = tanh(nn::Linear("a", 2, 16)(cast(x, DType::bf16)));
  const Node loss = mse_loss(cast(nn::Linear("b", 16, 1)(hidden), DType::f32), target);
  Executor executor;
  const Function step = executor.compile({}, {loss}, Adam({.learning_rate = 0.02}).minimize(loss));
  for (int taken = 0; taken < 300; ++taken) step();
  EXPECT_LT(step()[0].item<double>(), 0.01 * evaluate(reduce_var(target)).item<double>());
  for (const auto& [name, value] : executor.state()) EXPECT_FALSE(is_half(value.dtype())) << name;
}

TEST(Optimizer, BadArgumentsAreErrors) {
  const Node w = variable("w", Tensor::zeros({2}));
  EXPECT_ERROR(Adam({.learning_rate = -1}), "learning rate cannot be -1");
  EXPECT_ERROR(Adam({.beta1 = 1}), "beta1 is 1, outside [0, 1)");
  EXPECT_ERROR(Sgd({.nesterov = true}), "needs a momentum");
  EXPECT_ERROR(Sgd().minimize(placeholder("x", {})), "no trainable variable");
  EXPECT_ERROR(Sgd().apply({w}, {}), "0 gradients were given for 1 variables");
  EXPECT_ERROR(Sgd().apply({w}, {reduce_sum(w)}), "the gradient of 'w' has the shape ()");
  EXPECT_ERROR(Sgd({.learning_rate = w}).apply({w}, {w}), "the learning rate has the shape (2)");
}

// A weight that starts at 0, after each step with these gradients.
Values path_of(const Optimizer& optimizer, const Values& gradients, DType dtype = DType::f32) {
  const Node w = variable("w", Tensor::zeros({}, dtype));
  const Node g = placeholder("g", {}, dtype);
  Executor executor;
  const Function step = executor.compile({g}, {}, optimizer.apply({w}, {g}));
  Values path;
  for (const double gradient : gradients) {
    step({Tensor::full({}, gradient, dtype)});
    path.push_back(executor.get(w).item<double>());
  }
  return path;
}

auto is_near_path(const Values& expected) {
  return testing::Pointwise(testing::DoubleNear(1e-5), expected);
}

// In f64 no square of an f32 overflows.
void expect_as_in_f64(const Optimizer& optimizer, const Values& gradients) {
  EXPECT_THAT(path_of(optimizer, gradients),
              is_near_path(path_of(optimizer, gradients, DType::f64)));
}

TEST(Optimizer, ASquareIsScaledBeforeItCanOverflow) {
  EXPECT_THAT(path_of(Adam({.learning_rate = 0.1}), {2e19, 1}), is_near_path({-0.1, -0.167006}));
  EXPECT_THAT(path_of(Adam({.learning_rate = 0.1}), {2e154, 1}, DType::f64),
              is_near_path({-0.1, -0.167006}));
  const Values gradients{2e19, 1, -1e20, 3e19, 1};
  expect_as_in_f64(Adam({.learning_rate = 0.1, .amsgrad = true}), gradients);
  expect_as_in_f64(AdamW({.learning_rate = 0.1}), gradients);
  expect_as_in_f64(Lamb({.learning_rate = 0.1}), gradients);
  expect_as_in_f64(RmsProp({.momentum = 0.5}), gradients);
}

TEST(Optimizer, AdamStepsOnGradientsWhoseSquaresNeverFit) {
  for (const double spike : {-1e25, 3e38}) {
    expect_as_in_f64(Adam({.learning_rate = 0.1}), {1, spike, 1, 1});
    expect_as_in_f64(AdamW({.learning_rate = 0.1, .amsgrad = true}), {1, spike, 1});
    expect_as_in_f64(Lamb({.learning_rate = 0.1}), {1, spike, 1});
  }
  EXPECT_TRUE(std::isnan(path_of(Adam(), {kInf})[0]));
}

TEST(Optimizer, AdaGradAndRmsPropStepOnGradientsWhoseSquaresNeverFit) {
  for (const double spike : {2e19, -1e25, 3e38}) {
    expect_as_in_f64(AdaGrad({.learning_rate = 0.1}), {1, spike, 1});
    expect_as_in_f64(RmsProp(), {1, spike, 1});
    expect_as_in_f64(RmsProp({.centered = true}), {1, spike, spike, spike, 1});
  }
  // The spike is forgotten, so that the last step is the rate again.
  Values gradients(200, 1);
  gradients[0] = gradients[1] = 1e30;
  const Values path = path_of(RmsProp({.learning_rate = 0.1, .alpha = 0.5}), gradients);
  EXPECT_NEAR(path[199] - path[198], -0.1, 1e-5);
  EXPECT_TRUE(std::isnan(path_of(AdaGrad(), {kInf})[0]));
  EXPECT_TRUE(std::isnan(path_of(RmsProp(), {-kInf})[0]));
}

// Leaves `object` moved from.
template <class T>
void move_from(T& object) {
  const T taker = std::move(object);
}

TEST(Optimizer, OneThatWasMovedFromIsAnErrorUntilItIsAssignedTo) {
  const Node w = variable("w", Tensor::zeros({}));
  const auto check = [&]<class Kind>(Kind optimizer) {
    move_from(optimizer);
    EXPECT_ERROR(optimizer.minimize(w), "the optimizer was moved from");
    optimizer = Kind();
    EXPECT_FALSE(optimizer.minimize(w).empty());
  };
  check(Sgd());
  check(AdaGrad());
  check(RmsProp());
  check(Adam());
  check(AdamW());
  check(Lamb());
  EXPECT_ERROR(Sgd({.learning_rate = Schedule()}).minimize(w), "rate is an empty function");
}

TEST(Optimizer, SoAreItsWrappersAndLayers) {
  const Node x = variable("x", Tensor::zeros({2, 2, 2}));
  const Node loss = reduce_sum(x);
  const auto check = [](auto object, const auto& use) {
    move_from(object);
    EXPECT_ERROR(use(object), "moved from");
  };
  const auto minimize = [&](const auto& wrapper) { wrapper.minimize(Sgd(), loss); };
  check(GradientAccumulator({.batches = 2}), minimize);
  check(DataParallel(2), minimize);
  const auto apply = [&](const auto& layer) { layer(x); };
  check(nn::Linear("linear", 2, 2), apply);
  check(nn::Conv1d("conv", 2, 2, 1), apply);
  check(nn::Embedding("embedding", 2, 2), apply);
  check(nn::LstmCell("lstm", 2, 2), apply);
  check(nn::MultiheadAttention("attention", 2, 1), apply);
  check(nn::LayerNorm("layer_norm", 2), apply);
  check(nn::RmsNorm("rms_norm", 2), apply);
  nn::Pass pass;
  check(nn::BatchNorm("norm", 2), [&](const nn::BatchNorm& layer) { layer(x, pass); });
}

}  // namespace
}  // namespace weft
