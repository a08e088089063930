#include "support/lambda_op.h"

namespace weft {
namespace {

Node rosenbrock(const Node& x) {
  const Node head = slice(x, 0, 0, -1);
  return reduce_sum(100 * square(slice(x, 0, 1, dim(x, 0)) - square(head)) + square(1 - head));
}

TEST(Lbfgs, FindsTheFloorOfRosenbrocksValley) {
  for (const auto& [dtype, tolerance] : {std::pair{DType::f64, 1e-6}, {DType::f32, 1e-3}}) {
    const Node x = given({-1.2, 1, 0.5}, dtype);
    const Node loss = rosenbrock(x);
    Executor executor;
    const LbfgsResult fit = lbfgs(executor, loss, {x});
    EXPECT_TRUE(fit.converged) << dtype;
    EXPECT_LT(fit.iterations, 100);
    EXPECT_TRUE(is_near(executor.get(x), vector_of({1, 1, 1}, dtype), tolerance));
    EXPECT_NEAR(executor.evaluate(loss).item<double>(), fit.loss, 1e-12);
  }
}

TEST(Lbfgs, ChangesOnlyItsVariablesAndTakesFeeds) {
  const Node target = placeholder("target", {2}, DType::f64);
  const Node a = given({0, 0}, DType::f64);
  const Node fixed = given({1, 1}, DType::f64);
  const Node narrow = given({7});
  const Node loss =
      reduce_sum(square(a + fixed - target)) + reduce_sum(cast(square(narrow - 2), DType::f64));
  Executor executor;
  EXPECT_TRUE(
      lbfgs(executor, loss, {a, narrow}, {{target, vector_of({3, 5}, DType::f64)}}).converged);
  EXPECT_TRUE(is_near(executor.get(a), vector_of({2, 4}, DType::f64), 1e-6));
  EXPECT_TRUE(is_near(executor.get(narrow), vector_of({2}), 1e-6));
  EXPECT_TRUE(is_near(executor.get(fixed), vector_of({1, 1}, DType::f64)));
}

TEST(Lbfgs, StopsAtItsMostIterationsWithTheBestPoint) {
  const Node x = given({-1.2, 1}, DType::f64);
  for (const int64_t most : {0, 3}) {
    Executor executor;
    const LbfgsResult fit = lbfgs(executor, rosenbrock(x), {x}, {}, {.max_iterations = most});
    EXPECT_FALSE(fit.converged);
    EXPECT_EQ(fit.iterations, most);
    EXPECT_EQ(fit.loss<24, most> 0);
    EXPECT_NEAR(executor.evaluate(rosenbrock(x)).item<double>(), fit.loss, 1e-12);
  }
}

// The first trial lies 1 to the left, and so below 0.
TEST(Lbfgs, BacksOffFromNanAndFromAStepThatFails) {
  const Node x = given(tensor({1, 1}, {0.3}, DType::f64));
  for (const Node& logarithm : {log(x), 2 * log(linalg::cholesky(x))}) {
    Executor executor;
    EXPECT_TRUE(lbfgs(executor, reduce_sum(100 * x - logarithm), {x}).converged);
    EXPECT_NEAR(executor.get(x).item<double>(), 0.01, 1e-7);
  }
}

TEST(Lbfgs, DoesNotClaimToConvergeOnAWrongGradient) {
  const Node x = given({1, 2}, DType::f64);
  const Node uphill = custom_gradient(square(x), {x}, [x](const Node& g) { return Nodes{-g * x}; });
  Executor executor;
  const LbfgsResult fit = lbfgs(executor, reduce_sum(uphill), {x});
  EXPECT_FALSE(fit.converged);
  EXPECT_TRUE(is_near(executor.get(x), vector_of({1, 2}, DType::f64)));
}

TEST(Lbfgs, RefusesABadStartAndBadArguments) {
  const Node x = given({-1});
  Executor executor;
  EXPECT_ERROR(lbfgs(executor, reduce_sum(log(x)), {x}), "lbfgs: at the start, the loss");
  EXPECT_ERROR(lbfgs(executor, reduce_sum(x), {}), "there are no variables");
  EXPECT_ERROR(lbfgs(executor, reduce_sum(x), {x, x}), "is given twice");
  EXPECT_ERROR(lbfgs(executor, reduce_sum(x), {x + 1}), "expected a variable");
  EXPECT_ERROR(lbfgs(executor, x * given({1, 2}), {x}), "scalar");
  EXPECT_ERROR(lbfgs(executor, reduce_sum(x), {x}, {}, {.history = 0}), "the history 0");
  EXPECT_TRUE(is_near(executor.get(x), vector_of({-1})));
}

}  // namespace
}  // namespace weft
