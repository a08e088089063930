// Results that fit their dtype, though the sums, powers or products on the way to them do not.
#include <cmath>

#include "support/helpers.h"

namespace weft {
namespace {

// Each element within `tolerance * |expected|`, however small that is.
testing::AssertionResult is_relatively(const Node& node, const Values& expected,
                                       double tolerance = 1e-6) {
  const Values actual = evaluate(node).to_vector<double>();
  if (actual.size() != expected.size()) return testing::AssertionFailure() << node.shape();
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || std::abs(actual[i] / expected[i] - 1) <= tolerance) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

Node hessian_row(const Node& y, const Node& x, int64_t row) {
  return derivative(slice(derivative(y, x), 0, row, row + 1), x);
}

Values times_power_of_two(Values values, int exponent) {
  for (double& value : values) value = std::ldexp(value, exponent);
  return values;
}

// Shapes and axes that reach each way in which a reduction folds and merges.
const std::vector<std::pair<Shape, int>> kReductionLayouts{
    {{70000}, 0},  {{130, 2}, 1},  {{130, 4}, 1},  {{130, 8}, 1}, {{37, 5}, 1},
    {{37, 50}, 1}, {{35, 333}, 1}, {{3001, 3}, 0}, {{100, 37}, 0}};

// The exponents that take values within [-2, 2] to near overflow, and their squares out of range.
std::vector<int> extreme_exponents(DType dtype) {
  return dtype == DType::f32 ? std::vector{126, 64, -70, -100} : std::vector{1022, 512, -540, -990};
}

TEST(Range, SumsOfPowers) {
  EXPECT_TRUE(is_relatively(reduce_std(given({1e20, -1e20})), {1e20}));
  EXPECT_TRUE(is_relatively(reduce_var(given({1.5e19, -1.5e19})), {2.25e38}));
  EXPECT_TRUE(is_relatively(reduce_norm(given({3e19, 4e19})), {5e19}));
  EXPECT_TRUE(is_relatively(reduce_norm(given({3e19}), {.initial = 4e19}), {5e19}));
  EXPECT_TRUE(is_relatively(reduce_norm(given({3, 4}), {.ord = 100}), {4}));
  EXPECT_TRUE(is_relatively(reduce_norm(given({3, 4}), {.ord = -100}), {3}));
  EXPECT_TRUE(is_relatively(reduce_norm(given({1e-30, 1e30}), {.ord = 0.25}), {1e30}, 1e-5));
  EXPECT_TRUE(is_relatively(mse_loss(given({2e19, 0}), given({0, 0})), {2e38}));
  EXPECT_TRUE(gives(reduce_std(given({1, 2, 3}), {.ddof = 1}), {1}));
  EXPECT_TRUE(gives(reduce_var(given({1e20, -1e20})), {kInf}));
  EXPECT_TRUE(gives(reduce_norm(given({kInf, 1})), {kInf}));
  EXPECT_TRUE(gives(reduce_norm(given({0, kNan})), {kNan}));

  const double most = std::numeric_limits<float>::max();
  EXPECT_TRUE(is_relatively(reduce_std(given({most, -most})), {most}));
  EXPECT_TRUE(is_relatively(reduce_mean(given(Tensor::full({1001}, most))), {most}));
  const Node beyond = given({most, most});
  EXPECT_TRUE(is_relatively(derivative(reduce_norm(beyond), beyond), Values(2, std::sqrt(0.5))));
  const Node tied = given({4, -4, 3});
  EXPECT_TRUE(gives(derivative(reduce_norm(tied, {.ord = 1e10}), tied), {0.5, -0.5, 0}));
}

TEST(Range, DerivativesOfNormsOfLowOrder) {
  const auto slopes = [](const Node& x, double ord) {
    return derivative(reduce_norm(x, {.ord = ord}), x);
  };
  EXPECT_TRUE(is_relatively(slopes(given({1e-20, 1e20}), 0.7), {1e12, 1}, 1e-5));
  EXPECT_TRUE(is_relatively(slopes(given({1e-200, 1e200}, DType::f64), 0.7), {1e120, 1}, 1e-12));
  const Values uneven{-std::pow(3e38 / 0.63, 0.3), 1};
  EXPECT_TRUE(is_relatively(slopes(given({-0.63, 3e38}), 0.7), uneven, 1e-5));
  EXPECT_TRUE(is_relatively(slopes(given({-0.63, 3e38}, DType::bf16), 0.7), uneven, 1e-2));
  EXPECT_TRUE(is_relatively(slopes(given({1e-30, 1e-30}), -0.5), {0.125, 0.125}));
  EXPECT_TRUE(is_relatively(slopes(given({1e30, 1e30}), -0.5), {0.125, 0.125}));
  const Node tiny = given({1e-26, 1e-26});
  EXPECT_TRUE(is_relatively(hessian_row(reduce_norm(tiny, {.ord = 0.5}), tiny, 0), {-5e25, 5e25}));
}

TEST(Range, AveragesOfTinyValues) {
  const Node image = given(Tensor::full({1, 1, 16, 16}, 1e-36));
  EXPECT_TRUE(is_relatively(avg_pool2d(image, 16), {1e-36}));
  const Node least = given(Tensor::full({1, 1, 2, 2}, 2e-38));
  EXPECT_TRUE(is_relatively(avg_pool2d(least, 2), {2e-38}));
}

TEST(Range, HuberLossHalvesBeforeItSquares) {
  EXPECT_TRUE(is_relatively(huber_loss(given({2e19}), given({0}), {.delta = 1e20}), {2e38}));
}

TEST(Range, MeansInsideOtherOps) {
  const Node image = given(Tensor::full({1, 1, 6, 6}, 3e38));
  EXPECT_TRUE(is_relatively(avg_pool2d(image, 3), Values(4, 3e38)));
  EXPECT_TRUE(is_relatively(avg_pool2d(image, 6), {3e38}));
  const Node logits = given(tensor({2, 2}, {-3e38, 0, -3e38, 0}));
  EXPECT_TRUE(is_relatively(cross_entropy(logits, given({0, 0}, DType::i64)), {3e38}));
  EXPECT_TRUE(is_relatively(l1_loss(logits, zeros_like(logits)), {1.5e38}));
}

TEST(Range, StatisticsScaleWithTheirInputInEveryLayout) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const auto& [shape, axis] : kReductionLayouts) {
      const Node x = placeholder("x", shape, dtype);
      const Function statistics = Executor().compile(
          {x}, {reduce_mean(abs(x), axis), reduce_std(x, axis), reduce_norm(x * 0x1p-9, axis)});
      const Tensor ordinary = random_tensor(shape, 1, DType::f16, -2, 2).astype(dtype);
      const Tensors expected = statistics({ordinary});
      for (const int exponent : extreme_exponents(dtype)) {
        const Values scaled = times_power_of_two(ordinary.to_vector<double>(), exponent);
        const Tensors actual = statistics({tensor(shape, scaled, dtype)});
        for (size_t i = 0; i < actual.size(); ++i) {
          const Values undone = times_power_of_two(actual[i].to_vector<double>(), -exponent);
          EXPECT_TRUE(is_near(tensor(actual[i].shape(), undone, dtype), expected[i],
                              dtype == DType::f32 ? 1e-6 : 1e-14))
              << "statistic " << i << " of " << dtype << shape << " times 2^" << exponent;
        }
      }
    }
  }
}

TEST(Range, OneHugeValueAmongOrdinaryOnes) {
  Tensor values = random_tensor({3000, 20}, 1);
  values.data<float>()[1234 * 20 + 7] = 1e30F;
  const Node x = given(values);
  for (const int axis : {0, 1}) {
    const Node wide = cast(x, DType::f64);
    EXPECT_TRUE(
        is_relatively(reduce_std(x, axis), evaluate(reduce_std(wide, axis)).to_vector<double>()));
    EXPECT_TRUE(
        is_relatively(reduce_norm(x, axis), evaluate(reduce_norm(wide, axis)).to_vector<double>()));
  }
}

TEST(Range, NormsOfConstantDataAreZero) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const double value : {0.1, 3.3, 1000.1, -3e38}) {
      for (const int64_t count : {3, 768}) {
        const Node x = given(Tensor::full({count, 1}, value, dtype));
        EXPECT_TRUE(gives(layer_norm(flatten(x), {}, {}, {.eps = 1e-12}), Values(count, 0)));
        EXPECT_TRUE(is_near(evaluate(batch_norm(x, {}, {})), Tensor::zeros(x.shape(), dtype)));
      }
    }
  }
}

TEST(Range, NormsKeepTheSmallestDeviationsAndTheLargest) {
  const Values expected{-std::sqrt(0.5), -std::sqrt(0.5), std::sqrt(2)};
  for (const Node& x : {given({1024, 1024, 1024 + 0x1p-13}), given({-3.4e38, -3.4e38, 3.4e38}),
                        given({0, 0, 1e-30}), given({-1.7e308, -1.7e308, 1.7e308}, DType::f64)}) {
    EXPECT_TRUE(gives(layer_norm(x, {}, {}, {.eps = 0}), expected, 3e-7));
    EXPECT_TRUE(gives(batch_norm(expand_dims(x, 1), {}, {}, {}, {}, {.eps = 0}), expected, 3e-7));
  }
  EXPECT_TRUE(gives(rms_norm(given({3e38, -3e38})), {1, -1}, 2e-7));
}

TEST(Range, NormsTakeHugeGradients) {
  const Node x = given({1, 2, 3});
  for (const Node& y : {layer_norm(x), batch_norm(expand_dims(x, 1), {}, {})}) {
    EXPECT_TRUE(gives(abs(derivative(y * 3e38, x)) < 3e38 * 1e-6, {1, 1, 1}));
  }
}

TEST(Range, BatchNormOfTheLargestValues) {
  const double most = std::numeric_limits<double>::max();
  EXPECT_TRUE(is_relatively(batch_norm(given(tensor({2, 1}, {-most, most}, DType::f64)), {}, {}),
                            {-1, 1}, 1e-15));
}

TEST(Range, NormsAreSmoothAtConstantData) {
  // The first output is d / sqrt(d^2 + 1), where d is half the difference of the two.
  const Node t = given(tensor({}, {0}, DType::f64));
  const Node y = layer_norm(stack({5 + t, 5 - t}), {}, {}, {.eps = 1});
  EXPECT_TRUE(gives(derivative(slice(y, 0, 0, 1), t, 3), {-3}, 1e-14));
}

TEST(Range, Products) {
  for (const auto& [dtype, big] : {std::pair{DType::f32, 0x1p100}, {DType::f64, 0x1p900}}) {
    const double small = 1 / big;
    const Node with_zero = given({0, 1, big, big}, dtype);
    EXPECT_TRUE(gives(reduce_prod(with_zero), {0}));
    EXPECT_TRUE(gives(derivative(reduce_prod(with_zero), with_zero), {kInf, 0, 0, 0}));
    EXPECT_TRUE(gives(reduce_prod(given({big, big}, dtype), {.initial = small}), {big}));
    EXPECT_TRUE(gives(reduce_prod(given({small, small, kInf}, dtype)), {kInf}));
    EXPECT_TRUE(gives(reduce_prod(given({0, kInf}, dtype)), {kNan}));

    const Node x = given({big, big, small, -small}, dtype);
    EXPECT_TRUE(is_relatively(derivative(reduce_prod(x), x), {-small, -small, -big, big}));
    EXPECT_TRUE(is_relatively(cumprod(x), {big, kInf, big, -1}));
    EXPECT_TRUE(is_relatively(cumprod(x, 0, {.reverse = true}), {-1, -small, 0, -small}));
    EXPECT_TRUE(
        is_relatively(derivative(slice(cumprod(x), 0, 3, 4), x), {-small, -small, -big, big}));
    EXPECT_TRUE(is_relatively(derivative(cumprod(x), x), {big, big, kInf, big}));
    const Node tiny = given({small, small}, dtype);
    EXPECT_TRUE(is_relatively(derivative(cumprod(tiny), tiny), {1, small}));
    const Node cut = given({2, 0, big, big, big, big, big, big, big, big, big, big, big}, dtype);
    EXPECT_TRUE(gives(slice(derivative(cumprod(cut), cut), 0, 0, 3), {1, kInf, 0}));
  }
}

TEST(Range, HessiansOfProductsWhoseGradientsAreOutOfRange) {
  const Node huge = given({1e160, 1e-160, 1e160}, DType::f64);
  const Node tiny = given({1e-200, 1e-200, 1e200}, DType::f64);
  const Node with_zero = given({1e200, 1e200, 0}, DType::f64);
  for (const bool running : {false, true}) {
    const auto row = [&](const Node& x, int64_t index) {
      return hessian_row(running ? slice(cumprod(x), 0, 2, 3) : reduce_prod(x), x, index);
    };
    EXPECT_TRUE(is_relatively(row(huge, 1), {1e160, 0, 1e160})) << running;
    EXPECT_TRUE(is_relatively(row(tiny, 2), {1e-200, 1e-200, 0})) << running;
    EXPECT_TRUE(is_relatively(row(with_zero, 2), {1e200, 1e200, 0})) << running;
    EXPECT_TRUE(is_relatively(derivative(slice(row(huge, 1), 0, 0, 1), huge), {0, 0, 1}))
        << running;
  }
}

TEST(Range, ProductsComeBackFromBeyondTheRangeInEveryLayout) {
  for (const auto& [shape, axis] : kReductionLayouts) {
    const Node x = given(random_tensor(shape, 1, DType::f32, 0.99, 1.01));
    const int64_t length = shape[axis].value();
    // The first half of each line is huge, and the second as tiny.
    Values factors(length, 1);
    std::fill_n(factors.begin(), length / 2, 0x1p120);
    std::fill_n(factors.rbegin(), length / 2, 0x1p-120);
    const Node spread =
        shape.rank() == 2 && axis == 0 ? expand_dims(given(factors), 1) : given(factors);
    const Values expected = evaluate(reduce_prod(cast(x, DType::f64), axis)).to_vector<double>();
    EXPECT_TRUE(is_relatively(reduce_prod(x * spread, axis), expected, 1e-4)) << shape;
  }
}

TEST(Range, TheInitialValueOfAProductCountsOnce) {
  const Node x = given(Tensor::full({2, 3, 2}, 2));
  EXPECT_TRUE(gives(reduce_prod(x, {0, 2}, {.initial = 3}), {48, 48, 48}));
  EXPECT_TRUE(gives(derivative(reduce_prod(x, {0, 2}, {.initial = 3}), x), Values(12, 24)));
  EXPECT_TRUE(gives(reduce_prod(x, {}, {.initial = 3}), Values(12, 6)));
  EXPECT_TRUE(gives(reduce_prod(given(Tensor::zeros({2, 0})), {.initial = 3}), {3}));
}

}  // namespace
}  // namespace weft
