#include <set>
#include <utility>

#include "support/helpers.h"

namespace weft {
namespace {

Values values_of(const Tensor& tensor) { return tensor.to_vector<double>(); }

// A function that only exists to have updates.
Function advancing(Executor& executor, const Nodes& outputs) {
  const Node steps = given(Tensor::zeros({}));
  return executor.compile({}, outputs, {{steps, steps + 1}});
}

// The known answer for a counter and a key of zeros, from Random123's kat_vectors.
TEST(Random, IsPhilox4x32WithTenRounds) {
  const std::vector<uint32_t> words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
  Executor executor;
  executor.restore({{"random.s", Tensor::zeros({2}, DType::i64)}});
  const Tensor singles = executor.evaluate(random_uniform({4}, {.stream = "s"}));
  const Tensor doubles = executor.evaluate(random_uniform({2}, {DType::f64, "s"}));
  for (size_t i = 0; i < 4; ++i) EXPECT_EQ(singles.data<float>()[i], (words[i] >> 8) * 0x1p-24);
  for (size_t i = 0; i < 2; ++i) {
    const uint64_t both = uint64_t{words[2 * i + 1]} << 32 | words[2 * i];
    EXPECT_EQ(doubles.data<double>()[i], static_cast<double>(both >> 11) * 0x1p-53);
  }
}

TEST(Random, DrawsHaveTheirMomentsAndRanges) {
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    const Values uniform = values_of(evaluate(random_uniform({200'000}, {dtype})));
    EXPECT_NEAR(reference::mean(uniform), 0.5, 0.005);
    EXPECT_NEAR(reference::variance(uniform), 1.0 / 12, 0.001);
    EXPECT_GE(std::ranges::min(uniform), 0);
    EXPECT_LT(std::ranges::max(uniform), 1);
    const Values normal = values_of(evaluate(random_normal({200'000}, {dtype})));
    EXPECT_NEAR(reference::mean(normal), 0, 0.01);
    EXPECT_NEAR(reference::variance(normal), 1, 0.015);
    EXPECT_NEAR(std::ranges::count_if(normal, [](double x) { return x > 2; }), 4550, 300);
  }
  const Values dice = values_of(evaluate(randint(-2, 4, {60'000})));
  for (int face = -2; face < 4; ++face) EXPECT_NEAR(std::ranges::count(dice, face), 10'000, 400);
  EXPECT_ERROR(randint(3, 3, {1}), "[3, 3) must hold");
  EXPECT_ERROR(randint(0, 257, {1}, {DType::u8}), "256 does not fit u8");
  EXPECT_ERROR(random_normal({1}, {DType::i32}), "needs a float dtype");
}

TEST(Dropout, TheGradientOfItsSumIsItsOutput) {
  const Node ones = given(Tensor::full({50, 100}, 1));
  const Node y = dropout(ones, 0.2);
  const Tensor value = evaluate(y);
  EXPECT_TRUE(gives(derivative(y, ones), values_of(value)));
  EXPECT_NEAR(std::ranges::count(values_of(value), 0), 1000, 120);
  EXPECT_NEAR(std::ranges::count(values_of(value), 1.25), 4000, 120);
}

TEST(Dropout, TheMaskDependsOnSeedStreamAndLogicalIndexAlone) {
  const auto mask = [](const Node& x, const ExecutorOptions& options, const char* stream = "a") {
    return values_of(Executor(options).evaluate(dropout(x, 0.5, {.stream = stream})));
  };
  const Node ones = given(Tensor::full({300, 333}, 1));
  const Values expected = mask(ones, {.threads = 1});
  EXPECT_EQ(mask(ones, {.threads = 3}), expected);
  EXPECT_EQ(mask(transpose(given(Tensor::full({333, 300}, 1))), {}), expected);
  EXPECT_EQ(mask(cast(flatten(ones), DType::f64), {.fuse = false}), expected);
  EXPECT_EQ(mask(slice(ones, 0, 0, 1), {}), Values(expected.begin(), expected.begin() + 333));
  EXPECT_NE(mask(ones, {.seed = 1}), expected);
  EXPECT_NE(mask(ones, {}, "b"), expected);
}

TEST(Dropout, OnlyAFunctionWithUpdatesAdvancesTheStream) {
  const Node y = dropout(given(Tensor::full({64}, 1)));
  Executor alone;
  Executor watched;
  const Function plain = advancing(alone, {y});
  const Function interrupted = advancing(watched, {y});
  Values previous;
  for (int step = 0; step < 3; ++step) {
    const Values preview = values_of(watched.evaluate(y));
    watched.evaluate(random_normal({3}));
    const Values mask = values_of(plain()[0]);
    EXPECT_EQ(values_of(interrupted()[0]), mask);
    EXPECT_EQ(preview, mask);
    EXPECT_NE(mask, std::exchange(previous, mask));
  }
}

TEST(Dropout, DrawsFromOneStreamDifferAndKeepTheirOrderInEveryFunction) {
  const Node ones = given(Tensor::full({64}, 1));
  const Node first = dropout(ones);
  const Node second = dropout(ones);
  Executor executor;
  const Tensors reversed = executor.compile({}, {second, first})();
  const Function step = advancing(executor, {first, second});
  std::set<Values> seen;
  for (int round = 0; round < 3; ++round) {
    const Tensors masks = step();
    EXPECT_EQ(has_same_bits(masks[0], reversed[1]), round == 0);
    seen.insert({values_of(masks[0]), values_of(masks[1])});
  }
  EXPECT_EQ(seen.size(), 6);
  EXPECT_EQ(executor.state().at("random.default").data<int64_t>()[1], 6);
}

TEST(Dropout, AFailedStepDoesNotAdvanceTheStream) {
  const Node index = placeholder("index", {}, DType::i64);
  const Node w = given({1, 2, 3});
  Executor executor;
  const Function step = executor.compile({index}, {gather(dropout(w), index)}, {{w, w + 1}});
  EXPECT_ERROR(step({Tensor::full({}, 3, DType::i64)}), "outside");
  EXPECT_EQ(executor.state().at("random.default").data<int64_t>()[1], 0);
}

TEST(Dropout, ADrawThatOnlyGivesAShapeTakesNoCounter) {
  const auto step_on = [](const Shape& shape) {
    const Node x = placeholder("x", shape);
    const Node ones = ones_like(dropout(x) + dropout(x, 0.5, {.stream = "unused"}));
    const Node count = variable("count", Tensor::zeros({}));
    Executor executor;
    const Function step = executor.compile({x}, {dropout(ones)}, {{count, count + 1}});
    Tensor mask = step({Tensor::zeros({64})})[0];
    EXPECT_EQ(executor.state().at("random.default").data<int64_t>()[1], 1) << shape;
    EXPECT_FALSE(executor.state().contains("random.unused")) << shape;
    return mask;
  };
  EXPECT_TRUE(has_same_bits(step_on({Dim::dynamic()}), step_on({64})));
}

TEST(Dropout, EdgeProbabilities) {
  const Node x = given({1, kInf, kNan});
  EXPECT_TRUE(dropout(x, 0).is(x));
  EXPECT_TRUE(dropout(x, 0.5, {.training = false}).is(x));
  EXPECT_TRUE(gives(dropout(x, 1), {0, 0, 0}));
  EXPECT_ERROR(dropout(x, 1.5), "dropout: the probability 1.5 is not in [0, 1], at random_test");
  EXPECT_ERROR(evaluate(dropout(variable("random.default", Tensor::zeros({2})))),
               "another variable");
}

TEST(Random, RandintRefusesIntegersThatAFloatWouldRound) {
  EXPECT_ERROR(randint(0, 1000, {1}, {DType::bf16}),
               "bf16 does not hold every integer in [0, 1000)");
  const auto expect_integers_up_to = [](int64_t most, DType dtype) {
    EXPECT_TRUE(gives(reduce_max(randint(most - 2, most + 1, {100}, {dtype})),
                      {static_cast<double>(most)}));
    EXPECT_ERROR(randint(most, most + 2, {1}, {dtype}), "does not hold every integer");
    EXPECT_ERROR(randint(-most - 1, -most + 1, {1}, {dtype}), "does not hold every integer");
    const Node unit = random_uniform({20000}, {dtype});
    EXPECT_TRUE(evaluate(reduce_all(unit >= 0 && unit < 1)).item<bool>());
  };
  expect_integers_up_to(256, DType::bf16);
  expect_integers_up_to(2048, DType::f16);
  expect_integers_up_to(1 << 24, DType::f32);
  expect_integers_up_to(int64_t{1} << 53, DType::f64);
}

}  // namespace
}  // namespace weft
