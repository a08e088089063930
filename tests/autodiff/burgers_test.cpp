// The pinn sample scores itself against this solution, which the equation and its conditions fix.
#include <gtest/gtest.h>

#include "../../samples/pinn_support/exact_solution.h"

namespace burgers {
namespace {

TEST(Burgers, TheExactSolutionMeetsItsConditions) {
  for (const double share : {0.1, 0.35, 0.8, 1.0}) {
    EXPECT_NEAR(exact_solution(2 * share - 1, 0), -std::sin(kPi * (2 * share - 1)), 1e-14);
    EXPECT_NEAR(exact_solution(-1, share), 0, 1e-14);
    EXPECT_NEAR(exact_solution(1, share), 0, 1e-14);
  }
}

TEST(Burgers, TheExactSolutionSolvesTheEquationAlsoInTheShock) {
  constexpr double kStep = 1e-5;
  for (const double t : {0.01, 0.3, 0.5, 1.0}) {
    for (const double x : {-0.9, -0.2, -0.01, 0.001, 0.004, 0.05, 0.6}) {
      const double u = exact_solution(x, t);
      const double left = exact_solution(x - kStep, t);
      const double right = exact_solution(x + kStep, t);
      const double u_t =
          (exact_solution(x, t + kStep) - exact_solution(x, t - kStep)) / (2 * kStep);
      const double transport = u * (right - left) / (2 * kStep);
      const double diffusion = kViscosity * (right - 2 * u + left) / (kStep * kStep);
      EXPECT_NEAR(u_t + transport, diffusion, 1e-5 * (1 + std::abs(diffusion))) << x << ", " << t;
    }
  }
}

}  // namespace
}  // namespace burgers
