#include <cmath>

#include "support/helpers.h"

namespace weft {
namespace {

TEST(Init, EachHasItsMeanAndSpread) {
  const auto expect = [](const Initializer& initializer, double mean, double stddev) {
    const Values values = initializer({200, 100, 2}, DType::f32, 1).to_vector<double>();
    EXPECT_NEAR(reference::mean(values), mean, 0.02 * stddev);
    EXPECT_NEAR(std::sqrt(reference::variance(values)), stddev, 0.02 * stddev);
  };
  expect(init::uniform(1, 4), 2.5, std::sqrt(0.75));
  expect(init::normal(-1, 3), -1, 3);
  expect(init::xavier_uniform(), 0, std::sqrt(2.0 / 600));
  expect(init::xavier_normal(2), 0, 2 * std::sqrt(2.0 / 600));
  expect(init::kaiming_uniform(), 0, std::sqrt(2.0 / 200));
  expect(init::kaiming_normal(), 0, std::sqrt(2.0 / 200));
  expect(init::ones(), 1, 0);
}

TEST(Init, AMisfitNamesTheVariablesLine) {
  EXPECT_ERROR(evaluate(variable("b", {3}, init::xavier_uniform())),
               "two axes, not (3), at init_test.cpp");
  EXPECT_ERROR(evaluate(variable("n", {3}, init::normal(), {.dtype = DType::i32})),
               "needs a float");
  EXPECT_ERROR(init::uniform(1, 0), "not a range");
}

TEST(Init, NormalDrawsFollowTheBellIntoItsTails) {
  constexpr double kCount = 2e6;
  const Tensor draws = init::normal()({2'000'000}, DType::f64, 1);
  for (const double edge : {-4.0, -3.7, -3.0, -1.0, -0.1, 0.0, 0.2, 0.7, 2.0, 3.5, 4.0}) {
    const double share = std::erfc(edge / std::sqrt(2)) / 2;
    const auto above =
        std::ranges::count_if(draws.data<double>(), [=](double x) { return x > edge; });
    EXPECT_NEAR(above, kCount * share, 4 * std::sqrt(kCount * share * (1 - share))) << edge;
  }
}

TEST(Init, UniformStaysWithinItsBoundsInEveryDtype) {
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    for (const auto& [low, high] : {std::pair{0.0, 1.0},
                                    {-0.1, 0.1},
                                    {-1.0, 0.0},
                                    {0.7, 0.71},
                                    {1.0, 1 + 1e-15},
                                    {-1e-60, 1e-60}}) {
      const auto [least, greatest] =
          std::ranges::minmax(init::uniform(low, high)({5000}, dtype, 1).to_vector<double>());
      EXPECT_GE(least, low) << dtype;
      EXPECT_LT(greatest, high) << dtype;
    }
  }
  const auto [least, greatest] =
      std::ranges::minmax(init::uniform(-1e308, 1e308)({100}, DType::f64, 1).to_vector<double>());
  EXPECT_TRUE(least < -1e307 && greatest > 1e307 && greatest < 1e308);
  EXPECT_EQ(init::uniform(2, 2)({}, DType::f16, 1).item<double>(), 2);
  EXPECT_ERROR(init::uniform(257, 258)({1}, DType::bf16, 1), "bf16 has no value in [257, 258)");
  EXPECT_ERROR(init::uniform(0, 1e6)({1}, DType::f16, 1), "beyond the range of f16");
}

}  // namespace
}  // namespace weft
