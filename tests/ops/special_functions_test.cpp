// `./dev oracle science` compares these over their whole range. The numbers here are mpmath's.
#include <numbers>

#include "support/helpers.h"

namespace weft {
namespace {

Node wide_values(const Values& values) { return given(values, DType::f64); }

void expect_digits(const Node& y, const Values& expected) {
  const Values actual = evaluate(y).to_vector<double>();
  for (size_t index = 0; index < actual.size(); ++index)
    EXPECT_DOUBLE_EQ(actual[index], expected[index]);
}

TEST(SpecialFunctions, KeepTheirDigitsBesideRootsAndEnds) {
  expect_digits(
      digamma(wide_values({1.4616321449683622, 1.47, -1e-300, -1000.25})),
      {-9.241265521729427e-17, 0.008066489011364869, 9.999999999999999e+299, 10.050097693066705});
  expect_digits(polygamma(2, wide_values({-2.5, 1e100})), {-0.1082040516417274, -1e-200});
  expect_digits(polygamma(100, wide_values({30})), {-626546063.6686132});
  expect_digits(erfinv(wide_values({1e-300, 1e-4, 1 - 0x1p-53})),
                {8.86226925452758e-301, 8.862269277728948e-05, 5.8635847487551676});
}

TEST(SpecialFunctions, HaveTheirPolesAndLimits) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    const Node x = given({0, -0.0, -3, kInf, -kInf, kNan}, dtype);
    EXPECT_TRUE(gives(lgamma(x), {kInf, kInf, kInf, kInf, kInf, kNan}));
    EXPECT_TRUE(gives(digamma(x), {-kInf, kInf, kNan, kInf, kNan, kNan}));
    EXPECT_TRUE(gives(polygamma(1, x), {kInf, kInf, kInf, 0, kNan, kNan}));
    EXPECT_TRUE(gives(erfinv(given({1, -1, 1.5, 0, kNan}, dtype)), {kInf, -kInf, kNan, 0, kNan}));
    EXPECT_TRUE(gives(atanh(given({1, -1, 2}, dtype)), {kInf, -kInf, kNan}));
    EXPECT_TRUE(gives(round(given({0.5, 1.5, 2.5, -2.5, kInf}, dtype)), {0, 2, 2, -2, kInf}));
    EXPECT_TRUE(gives(
        logaddexp(given({-kInf, kInf, kInf, 1e30}, dtype), given({-kInf, kInf, -kInf, 0}, dtype)) /
            1e30,
        {-kInf, kInf, kInf, 1}, 1e-6));
  }
  EXPECT_ERROR(polygamma(-1, given({1})), "polygamma: the order -1 is not in [0, 100]");
  EXPECT_ERROR(digamma(arange(3)), "i64");
}

TEST(SpecialFunctions, HaveFiniteGradientsAtTheOriginAndFarFromIt) {
  const Node x = given({0, 3e30, kInf, 3e-30});
  const Node y = given({0, 4e30, 1, 4e-30});
  EXPECT_TRUE(gives(derivative(hypot(x, y), x), {0, 0.6, 1, 0.6}, 1e-6));
  EXPECT_TRUE(
      gives(derivative(atan2(y, x), y) * given({1, 1e30, 1, 1e-30}), {0, 0.12, 0, 0.12}, 1e-6));
  EXPECT_TRUE(gives(derivative(asinh(x), x) * given({1, 3e30, 1, 1}), {1, 1, 0, 1}, 1e-6));
  const Node both = given({-kInf, 2});
  EXPECT_TRUE(gives(derivative(logaddexp(both, stop_gradient(both)), both), {0.5, 0.5}));
  EXPECT_TRUE(gives(derivative(logaddexp(both, 2), both, 2), {0, 0.25}));
}

}  // namespace
}  // namespace weft
