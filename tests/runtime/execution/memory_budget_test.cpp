#include <fmt/format.h>

#include "support/lambda_op.h"

namespace weft {
namespace {

constexpr int64_t kBudgetBatch = 512;
constexpr int64_t kBudgetWidth = 16;

// An embedding and residual layers with batch norm and dropout, which Adam trains.
struct DeepTraining {
  explicit DeepTraining(int layers, const std::function<Node(const Node&)>& after_embedding = {}) {
    nn::Pass pass{.training = true};
    Node stream = nn::Embedding("table", 10, kBudgetWidth)(tokens);
    if (after_embedding) stream = after_embedding(stream);
    for (int layer = 0; layer < layers; ++layer) {
      const auto name = [&](const char* part) { return fmt::format("{}.{}", layer, part); };
      Node branch = nn::BatchNorm(name("norm"), kBudgetWidth)(stream, pass);
      branch = tanh(nn::Linear(name("linear"), kBudgetWidth, kBudgetWidth)(branch));
      stream = stream + nn::Dropout(name("dropout"), 0.25)(branch, pass);
    }
    loss = cross_entropy(stream, tokens);
    updates = pass.updates + Adam().minimize(loss);
  }

  struct Outcome {
    State values;  // The variables, and the loss of each step.
    FunctionStats stats;
  };

  Outcome train(ExecutorOptions options, int64_t budget, int steps = 1) const {
    options.threads = 1;
    options.memory_budget = budget;
    Executor executor(options);
    const Function step = executor.compile({tokens}, {loss}, updates);
    State values;
    for (int index = 0; index < steps; ++index) {
      values[fmt::format("loss {}", index)] = step({batch(index)})[0];
    }
    values.merge(executor.state());
    return {values, step.stats()};
  }

  Function compile(ExecutorOptions options) const {
    options.threads = 1;
    return Executor(options).compile({tokens}, {loss}, updates);
  }

  int64_t least_budget(const ExecutorOptions& options = {}) const {
    const std::string error = error_of([&] { train(options, 1); });
    EXPECT_THAT(error, testing::StartsWith("the step does not fit in a memory_budget of 1 bytes; "
                                           "the least that it fits in is "));
    return std::stoll(error.substr(error.rfind(' ')));
  }

  static Tensor batch(uint64_t seed) {
    return random_tensor({kBudgetBatch}, seed, DType::f64, 0, 10).astype(DType::i64);
  }

  Node tokens = placeholder("tokens", {kBudgetBatch}, DType::i64);
  Node loss;
  Updates updates;
};

void expect_same_training(const State& actual, const State& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (const auto& [name, value] : expected) {
    EXPECT_TRUE(has_same_bits(actual.at(name), value)) << name;
  }
}

int64_t flops_of_step(const Function& step) {
  int64_t flops = 0;
  for (const KernelProfile& kernel : step.profile({DeepTraining::batch(0)}, 1).kernels) {
    flops += kernel.flops;
  }
  return flops;
}

TEST(AMemoryBudget, OfAThirdTrains48LayersToTheSameBitsForUnderHalfAsMuchArithmeticAgain) {
  const DeepTraining model(48);
  const auto unlimited = model.train({}, 0, 3);
  const int64_t budget = unlimited.stats.arena_bytes / 3;
  const auto limited = model.train({}, budget, 3);
  EXPECT_LE(limited.stats.arena_bytes, budget);
  expect_same_training(limited.values, unlimited.values);
  EXPECT_LT(flops_of_step(model.compile({.memory_budget = budget})),
            flops_of_step(model.compile({})) * 3 / 2);
}

// The scheduler puts the gradients of these weights after the whole backward pass.
TEST(AMemoryBudget, OfAFifthIsMetByAPlainChainOfLayers) {
  const Node x = given(random_tensor({kBudgetBatch, kBudgetWidth}, 1));
  Node y = x;
  for (int layer = 0; layer < 48; ++layer) {
    y = tanh(nn::Linear(fmt::format("{}", layer), kBudgetWidth, kBudgetWidth)(y));
  }
  const Updates updates = Adam().minimize(reduce_mean(square(y)));
  const auto arena_after_step = [&](Executor& executor) {
    const Function step = executor.compile({}, {}, updates);
    step();
    return step.stats().arena_bytes;
  };
  Executor unlimited({.threads = 1});
  const int64_t budget = arena_after_step(unlimited) / 5;
  Executor limited({.threads = 1, .memory_budget = budget});
  EXPECT_LE(arena_after_step(limited), budget);
  expect_same_training(limited.state(), unlimited.state());
}

TEST(AMemoryBudget, ThatIsTooSmallGivesTheLeastThatWorksUnderAllOptions) {
  const DeepTraining model(3);
  for (const ExecutorOptions& options : all_options()) {
    SCOPED_TRACE(describe(options));
    const auto unlimited = model.train(options, 0, 2);
    const int64_t least = model.least_budget(options);
    const auto limited = model.train(options, least, 2);
    EXPECT_EQ(limited.stats.arena_bytes, least);
    EXPECT_EQ(least < unlimited.stats.arena_bytes, options.reuse_buffers);
    expect_same_training(limited.values, unlimited.values);
    EXPECT_ERROR(model.train(options, least - 1), fmt::format("fits in is {}", least));
  }
}

TEST(AMemoryBudget, WorksAtEverySizeAboveTheLeast) {
  const DeepTraining model(8);
  const auto unlimited = model.train({}, 0);
  const int64_t least = model.least_budget();
  for (int64_t eighths = 1; eighths < 8; ++eighths) {
    const int64_t budget = least + (unlimited.stats.arena_bytes - least) * eighths / 8;
    const auto limited = model.train({}, budget);
    EXPECT_LE(limited.stats.arena_bytes, budget);
    expect_same_training(limited.values, unlimited.values);
  }
}

TEST(AMemoryBudget, ShowsInTheDescribedPlanOnlyIfItIsNeeded) {
  const DeepTraining model(4);
  const auto text_with = [&](int64_t budget) {
    return model.compile({.memory_budget = budget}).describe_plan({DeepTraining::batch(0)});
  };
  const int64_t whole = model.train({}, 0).stats.arena_bytes;
  EXPECT_EQ(text_with(whole), text_with(0));
  const int64_t lowered = model.train({}, whole - 1).stats.arena_bytes;
  EXPECT_THAT(text_with(whole - 1),
              testing::HasSubstr(fmt::format("arena with workspace: {} bytes", lowered)));
  EXPECT_ERROR(text_with(1), "does not fit in a memory_budget");
}

TEST(AMemoryBudget, LeavesACallbackAtOneCallInEachStep) {
  int calls = 0;
  const auto copy = [&](std::span<const Tensor> inputs, Tensor& output) {
    ++calls;
    output = inputs[0].clone();
  };
  const DeepTraining model(8, [&](const Node& x) { return x * on_host(stop_gradient(x), copy); });
  const int64_t least = model.least_budget();
  const auto limited = model.train({}, least, 2);
  EXPECT_EQ(calls, 2);
  const auto unlimited = model.train({}, 0, 2);
  EXPECT_GT(limited.stats.kernels, unlimited.stats.kernels);
  expect_same_training(limited.values, unlimited.values);
}

TEST(AMemoryBudget, LeavesTheVariablesAloneInAStepThatFails) {
  const DeepTraining model(4);
  Executor executor({.threads = 1, .memory_budget = model.least_budget()});
  const Function step = executor.compile({model.tokens}, {model.loss}, model.updates);
  const State before = executor.state();
  EXPECT_ERROR(step({Tensor::full({kBudgetBatch}, 12, DType::i64)}), "12");
  expect_same_training(executor.state(), before);
}

TEST(AMemoryBudget, DoesNotHinderTheSearchForANan) {
  const DeepTraining model(2, [](const Node& x) { return sqrt(x); });
  const ExecutorOptions in_results{.check_finite = CheckFinite::results};
  EXPECT_ERROR(model.train(in_results, model.least_budget(in_results)), "Sqrt gave");
  // This search comes before the step, so it ends the call before any budget can.
  EXPECT_ERROR(model.train({.check_finite = CheckFinite::every_op}, 1), "Sqrt gave");
}

TEST(AMemoryBudget, CannotBeNegative) {
  EXPECT_ERROR(Executor({.memory_budget = -1}), "Executor: memory_budget is -1, but must be");
}

}  // namespace
}  // namespace weft
