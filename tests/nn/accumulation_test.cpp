#include <weft/nn/accumulation.h>
#include <weft/nn/clipping.h>
#include <weft/nn/schedules.h>

#include "support/helpers.h"

namespace weft {
namespace {

class Accumulation : public testing::Test {
 protected:
  static Tensor rows(int64_t start, int64_t stop) {
    return evaluate(slice(constant(random_tensor({24, 3}, 1, DType::f64)), 0, start, stop));
  }

  // Three steps of eight rows, each cut at these places.
  State trained(const Updates& updates, const Extents& cuts, const ExecutorOptions& options = {}) {
    Executor executor(options);
    const Function step = executor.compile({x_}, {}, updates);
    for (const int64_t first : {0, 8, 16}) {
      for (size_t cut = 1; cut < cuts.size(); ++cut) {
        step({rows(first + cuts[cut - 1], first + cuts[cut])});
      }
    }
    return executor.state();
  }

  static void expect_includes(const State& actual, const State& expected, double tolerance) {
    for (const auto& [name, value] : expected) {
      EXPECT_TRUE(is_near(actual.at(name), value, tolerance)) << name;
    }
  }

  Node x_ = placeholder("x", {Dim::dynamic(), 3}, DType::f64);
  nn::Linear layer_{"layer", 3, 3, {.dtype = DType::f64}};
  Node loss_ = mse_loss(tanh(layer_(x_)), x_);
  AdamW adam_{{.learning_rate = schedule::exponential(0.1, 0.5)}};
};

TEST_F(Accumulation, EqualsOneStepOnTheJoinedBatch) {
  const State joined = trained(adam_.minimize(loss_), {0, 8});
  const Updates halves = GradientAccumulator({.batches = 2}).minimize(adam_, loss_);
  for (const ExecutorOptions& options : all_options()) {
    expect_includes(trained(halves, {0, 4, 8}, options), joined, 1e-14);
  }
  const Updates whole = GradientAccumulator({.batches = 1}).minimize(adam_, loss_);
  expect_includes(trained(whole, {0, 8}), joined, 0);
  const Updates uneven = GradientAccumulator({.batches = 4}).minimize(adam_, loss_, dim(x_, 0));
  expect_includes(trained(uneven, {0, 5, 5, 7, 8}), joined, 1e-14);
}

TEST_F(Accumulation, ClippingSeesTheMeanGradient) {
  const Nodes weights = variables(loss_);
  const Nodes grads = gradients(loss_, weights);
  const auto step = [&](const Nodes& means) {
    return adam_.apply(weights, clip_by_global_norm(means, 0.01));
  };
  const Updates halves = GradientAccumulator({.batches = 2}).apply(weights, grads, step);
  expect_includes(trained(halves, {0, 4, 8}), trained(step(grads), {0, 8}), 1e-14);
}

TEST_F(Accumulation, NothingElseMovesUntilTheLastBatchAndACheckpointMayFallBetween) {
  const GradientAccumulator accumulator({.batches = 3});
  Executor unbroken;
  const Function step = unbroken.compile({x_}, {}, accumulator.minimize(adam_, loss_));
  State before = unbroken.state();
  std::erase_if(before, [](const auto& entry) { return entry.first.starts_with("accumulator."); });
  step({rows(0, 4)});
  step({rows(4, 8)});
  const State saved = unbroken.state();
  expect_includes(saved, before, 0);
  EXPECT_EQ(saved.at("accumulator.count").item<int>(), 2);

  Executor resumed;
  resumed.restore(saved);
  resumed.compile({x_}, {}, accumulator.minimize(adam_, loss_))({rows(8, 12)});
  step({rows(8, 12)});
  expect_includes(resumed.state(), unbroken.state(), 0);
  EXPECT_EQ(resumed.state().at("adamw.step.layer.weight").item<int>(), 1);
  EXPECT_TRUE(is_near(resumed.state().at("accumulator.sum.layer.bias"), {{3}, {0, 0, 0}}));
}

TEST_F(Accumulation, HalfGradientsAddUpInF32) {
  const Node w = variable("w", Tensor::zeros({}, DType::bf16));
  const GradientAccumulator accumulator({.batches = 1024});
  Executor executor;
  const Function step =
      executor.compile({}, {}, accumulator.minimize(Sgd({.learning_rate = 1}), w));
  for (int batch = 0; batch < 1024; ++batch) step();
  EXPECT_EQ(executor.get(w).item<double>(), -1);
}

TEST_F(Accumulation, BadArgumentsAreErrors) {
  EXPECT_ERROR(GradientAccumulator({.batches = 0}), "batches must be at least 1, not 0");
  const GradientAccumulator accumulator({.batches = 2});
  EXPECT_ERROR(accumulator.minimize(adam_, loss_, -1), "the weight cannot be -1");
  EXPECT_ERROR(accumulator.minimize(adam_, loss_, layer_.bias), "the weight has the shape (3)");
  EXPECT_ERROR(accumulator.minimize(adam_, reduce_sum(layer_.bias)),
               "make another accumulator for these, at accumulation_test.cpp:");
  EXPECT_ERROR(accumulator.apply({layer_.bias}, {layer_.bias}, {}), "the step is empty");
}

TEST_F(Accumulation, SumsHalfGradientsInF32OverUsesAndBatches) {
  const Node w = variable("w", Tensor::zeros({}, DType::bf16));
  Node loss = w;
  for (int use = 1; use < 512; ++use) loss += w;
  const GradientAccumulator accumulator({.batches = 300});
  Executor executor;
  const Function step =
      executor.compile({}, {}, accumulator.minimize(Sgd({.learning_rate = 1}), loss));
  for (int batch = 0; batch < 300; ++batch) step();
  EXPECT_EQ(executor.get(w).item<double>(), -512);
}

}  // namespace
}  // namespace weft
