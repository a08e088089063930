#include "support/helpers.h"

namespace weft {
namespace {

double worst_relative_error(const Node& approximate, const Node& exact) {
  return evaluate(reduce_max(abs(cast(approximate, DType::f64) / exact - 1))).item<double>();
}

TEST(Approximations, AreWithinTheirStatedErrors) {
  const Node wide_range = given(random_tensor({50000}, 1, DType::f32, -87.3, 88.7));
  EXPECT_LT(worst_relative_error(exp(wide_range), exp(cast(wide_range, DType::f64))), 1.2e-7);
  for (const double reach : {1e-30, 1e-3, 1.0, 10.0}) {
    const Node x = given(random_tensor({50000}, 2, DType::f32, -reach, reach));
    const Node wide = cast(x, DType::f64);
    EXPECT_LT(worst_relative_error(tanh(x), tanh(wide)), 4e-7) << reach;
    EXPECT_LT(worst_relative_error(erf(x), erf(wide)), 2.5e-7) << reach;
  }
}

TEST(Approximations, ErfKeepsTheLastDigitsThatGeluNeeds) {
  const Node x = given(random_tensor({50000}, 3, DType::f32, -7, -2));
  const Node wide = cast(x, DType::f64);
  EXPECT_LT(worst_relative_error(erf(x), erf(wide)), 4e-8);
  const Node tail = minimum(x, -3);
  const Node gap = abs(cast(gelu(tail), DType::f64) - gelu(cast(tail, DType::f64)));
  EXPECT_LT(evaluate(reduce_max(gap)).item<double>(), 1.2e-7);
}

TEST(Approximations, ReachTheirLimitsExactly) {
  const Node x = given({-kInf, -1e30, -100, 0, 100, 1e30, kInf, kNan});
  EXPECT_TRUE(gives(exp(x), {0, 0, 0, 1, kInf, kInf, kInf, kNan}));
  EXPECT_TRUE(gives(tanh(x), {-1, -1, -1, 0, 1, 1, 1, kNan}));
  EXPECT_TRUE(gives(erf(x), {-1, -1, -1, 0, 1, 1, 1, kNan}));
}

}  // namespace
}  // namespace weft
