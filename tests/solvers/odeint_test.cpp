#include "support/lambda_op.h"
#include "support/unrolled.h"

namespace weft {
namespace {

constexpr OdeOptions kTight{.rtol = 1e-10, .atol = 1e-12};

Node f64_scalar(double value) { return given(tensor({}, {value}, DType::f64)); }

/// dy/dt = -rate * t * y, whose solution is a bell curve.
class BellCurve : public testing::Test {
 protected:
  Node solved(const Node& at, const OdeOptions& options = kTight) const {
    return odeint([&](const Node& y, const Node& t) { return -rate * t * y; }, start, at, options);
  }

  Node exact(const Node& at) const {
    const Node elapsed = square(at) - square(row_at(at, 0));
    return expand_dims(exp(-rate * elapsed / 2), 1) * start;
  }

  Node rate = f64_scalar(0.8);
  Node start = given({1, -2}, DType::f64);
  Node times = given({0.2, 0.2, 0.5, 0.51, 1.7, 3}, DType::f64);
};

TEST_F(BellCurve, IsWithinItsToleranceAtEachTime) {
  const Node many = cast(arange(5000), DType::f64) / 1500;
  for (const double rtol : {1e-4, 1e-7, 1e-10}) {
    const Node path = solved(many, {.rtol = rtol, .atol = rtol / 100});
    // The tolerance bounds each step's error. With the interpolant, SciPy's RK45 is 5.15 times off.
    EXPECT_TRUE(is_near(evaluate(path), evaluate(exact(many)), 5.2 * rtol)) << rtol;
  }
}

TEST_F(BellCurve, TakesTheStepsOfSciPy) {
  const Node many = cast(arange(5000), DType::f64) / 1500;
  const Tensor path = evaluate(solved(many, {.rtol = 1e-7, .atol = 1e-9}));
  EXPECT_NEAR(path.data<double>()[601], -1.9682531544409179, 1e-13);
}

TEST_F(BellCurve, RunsBackwardsAndFromASingleTime) {
  const Node falling = given({2, 1, -0.5}, DType::f64);
  EXPECT_TRUE(agree({solved(falling)}, {exact(falling)}, 1e-9));
  EXPECT_TRUE(gives(solved(given({4}, DType::f64)), {1, -2}));
}

TEST_F(BellCurve, HasTheDerivativesOfTheSolution) {
  const Nodes all{start, rate, times};
  const Tensors actual = Executor().compile({}, with_derivatives({solved(times)}, all))();
  const Tensors expected = Executor().compile({}, with_derivatives({exact(times)}, all))();
  for (size_t index = 0; index < actual.size(); ++index) {
    // A second derivative by the times is that of the interpolant, which is two orders less exact.
    EXPECT_TRUE(is_near(actual[index], expected[index], index < 4 ? 1e-7 : 1e-4)) << index;
  }
}

TEST_F(BellCurve, FailsAtMaxSteps) {
  EXPECT_ERROR(evaluate(solved(times, {.max_steps = 5})),
               "odeint: max_steps = 5 steps do not reach the last time");
  const Node many = cast(arange(300), DType::f64) / 100;
  EXPECT_ERROR(evaluate(solved(many, {.max_steps = 5})), "at odeint_test.cpp");
}

TEST(Odeint, SolvesAnOscillatorInF32AndCallsItsFunctionOnce) {
  const Node times = placeholder("times", {Dim::dynamic()});
  const Node y0 = placeholder("y0", {Dim::dynamic(), 2});
  const Node turn = given(tensor({2, 2}, {0, -1, 1, 0}));
  int calls = 0;
  const auto slope = [&](const Node& y, const Node& /*t*/) {
    ++calls;
    return matmul(y, turn);
  };
  const Node path = odeint(slope, y0, times);
  const Feeds feeds{{times, vector_of({0, 1, 10})}, {y0, tensor({1, 2}, {1, 0})}};
  EXPECT_TRUE(
      gives(path, {1, 0, std::cos(1), -std::sin(1), std::cos(10), -std::sin(10)}, 1e-5, feeds));
  const Node last_position = slice(slice(path, 0, 2, 3), 2, 0, 1);
  EXPECT_TRUE(gives(derivative(last_position, y0), {std::cos(10), std::sin(10)}, 1e-5, feeds));
  EXPECT_EQ(calls, 1);
}

TEST(Odeint, KeepsTheNanOfARefusedStepOutOfItsGradient) {
  // A tank that drains: the root of its level falls evenly, and steps overshoot near the bottom.
  const Node drain = given(tensor({1, 1}, {1}, DType::f64));
  int nans = 0;
  const auto count_nans = [&](std::span<const Tensor> inputs, Tensor& output) {
    nans += std::isnan(inputs[0].item<double>()) ? 1 : 0;
    output = Tensor::zeros({1, 1}, DType::f64);
  };
  const auto slope = [&](const Node& y, const Node& /*t*/) {
    return -matmul(sqrt(y), drain) + stop_gradient(on_host(y, count_nans));
  };
  const Node level = odeint(slope, given(tensor({1, 1}, {1}, DType::f64)),
                            given({0, 1.98}, DType::f64), {.rtol = 1e-3});
  const Tensor gradient = evaluate(derivative(level, drain));
  EXPECT_GT(nans, 0);
  EXPECT_NEAR(gradient.item<double>(), -1.98 * (1 - 0.99), 1e-3);
}

TEST(Odeint, AdaptsToEachRowOfAVmap) {
  const Node rates = given({0.1, 30}, DType::f64);
  const Node times = given({0, 0.1, 0.3}, DType::f64);
  const RowFunction decay = [&](const Nodes& rate) {
    return Nodes{
        odeint([&](const Node& y, const Node&) { return -rate[0] * y; }, f64_scalar(1), times)};
  };
  const auto with_gradient = [&](const Nodes& paths) {
    return Nodes{paths[0], derivative(paths[0], rates)};
  };
  const Tensors actual = Executor().compile({}, with_gradient(vmap(decay, {rates})))();
  const Tensors expected = Executor().compile({}, with_gradient(unrolled_vmap(decay, {rates})))();
  EXPECT_TRUE(is_near(actual[0], expected[0], 1e-12));
  EXPECT_TRUE(is_near(actual[1], expected[1], 1e-12));
}

TEST(Odeint, FailsWhereTheSolutionBlowsUp) {
  const auto slope = [](const Node& y, const Node&) { return y * y; };
  EXPECT_ERROR(evaluate(odeint(slope, given({1}), given({0, 2}))), "or its solution not finite");
}

TEST(Odeint, NamesWhatIsWrongAndTheLine) {
  const Node y0 = given({1, 2});
  const Node times = given({0, 1});
  const auto same = [](const Node& y, const Node&) { return y; };
  EXPECT_ERROR(odeint([](const Node&, const Node& t) { return t; }, y0, times),
               "odeint: the slope has the shape (), but must have (2), at odeint_test.cpp");
  EXPECT_ERROR(odeint([](const Node& y, const Node&) { return cast(y, DType::f64); }, y0, times),
               "the slope is f64, but y is f32");
  EXPECT_ERROR(odeint(same, cast(y0, DType::bf16), times), "y0 must be f32 or f64");
  EXPECT_ERROR(odeint(same, y0, full({}, 1)), "the times must have the axes (count)");
  EXPECT_ERROR(odeint(same, y0, given(Values{})), "there are no times");
  EXPECT_ERROR(odeint(same, y0, times, {.rtol = -1}), "rtol and atol cannot be -1");
  EXPECT_ERROR(odeint(same, y0, times, {.max_steps = 0}), "max_steps cannot be 0");
  for (const Values& bad : {Values{0, 2, 1}, Values{0, kNan}, Values{0, kInf}})
    EXPECT_ERROR(evaluate(odeint(same, y0, given(bad))), "only rise or only fall, at odeint_test");
}

}  // namespace
}  // namespace weft
