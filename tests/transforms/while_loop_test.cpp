#include "support/unrolled.h"

namespace weft {
namespace {

// Multiplies `x` by `factor` until it is at least 10.
Node grown(const Node& x, const Node& factor, const WhileOptions& options = {.max_steps = 20}) {
  return while_loop([](const Nodes& s) { return s[0] < 10; },
                    [&](const Nodes& s) { return Nodes{s[0] * factor + sin(s[0]) * 0.1}; }, {x},
                    options)[0];
}

Node grown_unrolled(Node x, const Node& factor) {
  while (evaluate(x).item<double>() < 10) x = x * factor + sin(x) * 0.1;
  return x;
}

Node scalar_f64(double value) { return given(tensor({}, {value}, DType::f64)); }

TEST(WhileLoop, RunsUntilItsConditionFails) {
  const Node n = placeholder("n", {}, DType::i64);
  int calls = 0;
  const auto goes_on = [&](const Nodes& s) {
    ++calls;
    return s[0] != 1;
  };
  const auto collatz = [&](const Nodes& s) {
    ++calls;
    return Nodes{where(s[0] % 2 == 0, s[0] / 2, 3 * s[0] + 1), s[1] + 1};
  };
  const Node steps = while_loop(goes_on, collatz, {n, full({}, 0, DType::i32)})[1];
  const Function f = Executor().compile({n}, {steps});
  EXPECT_EQ(f({Tensor::full({}, 27, DType::i64)})[0].item<int>(), 111);
  EXPECT_EQ(f({Tensor::full({}, 1, DType::i64)})[0].item<int>(), 0);
  EXPECT_EQ(f.stats().plans_built, 1);
  EXPECT_EQ(calls, 2);
}

TEST(WhileLoop, HasTheDerivativesOfTheStepsThatItTook) {
  const Node factor = scalar_f64(1.7);
  for (const double start : {0.9, 7.0, 12.0}) {
    const Node x = scalar_f64(start);
    EXPECT_TRUE(agree(with_derivatives({grown(x, factor)}, {x, factor}),
                      with_derivatives({grown_unrolled(x, factor)}, {x, factor}), 1e-9));
  }
}

TEST(WhileLoop, NeedsMaxStepsForReverseModeAlone) {
  const Node x = scalar_f64(0.9);
  const Node factor = scalar_f64(1.7);
  const auto twice_forward = [&](const Node& y) {
    const Node slope = jvp(y, {factor}, {ones_like(factor)});
    return Nodes{slope, jvp(slope, {x}, {ones_like(x)}),
                 jacobian(y, {x}, {.mode = JacobianMode::forward})[0]};
  };
  EXPECT_TRUE(agree(twice_forward(grown(x, factor, {})), twice_forward(grown_unrolled(x, factor))));
  EXPECT_ERROR(gradients(grown(x, factor, {}), {x}),
               "gradient of while_loop: reverse mode needs max_steps");
}

TEST(WhileLoop, FailsAtMaxStepsWithNoVariableChanged) {
  const Node count = variable("count", Tensor::zeros({}));
  const auto counted_to_five = [&](int64_t most) {
    return while_loop([](const Nodes& s) { return s[0] < 5; },
                      [](const Nodes& s) { return Nodes{s[0] + 1}; }, {count},
                      {.max_steps = most})[0];
  };
  EXPECT_TRUE(gives(counted_to_five(5), {5}));
  for (const int64_t most : {1, 4}) {
    Executor executor;
    const Node last = counted_to_five(most);
    const std::string cause = "while_loop: the condition still holds after max_steps = ";
    EXPECT_ERROR(executor.compile({}, {}, {{count, last}})(), cause);
    EXPECT_ERROR(executor.evaluate(derivative(last, count)), cause);
    EXPECT_EQ(executor.get(count).item<double>(), 0);
  }
}

TEST(WhileLoop, DoesNotFailForWhatAStepThatItSkipsWouldDo) {
  const Node outside = given(tensor({}, {9}, DType::i64));
  const Node table = given({1, 2});
  const auto body = [&](const Nodes& s) { return Nodes{s[0] + gather(table, outside)}; };
  EXPECT_TRUE(
      gives(while_loop([](const Nodes& s) { return s[0] < 0; }, body, {full({}, 3)})[0], {3}));
}

TEST(WhileLoop, StopsEachRowOfAVmapByItself) {
  const Node xs = given({0.9, 12, 7, 0.1}, DType::f64);
  const Node factor = scalar_f64(1.7);
  const Nodes each = vmap([&](const Nodes& x) { return Nodes{grown(x[0], factor)}; }, {xs});
  const Nodes expected =
      unrolled_vmap([&](const Nodes& x) { return Nodes{grown_unrolled(x[0], factor)}; }, {xs});
  EXPECT_TRUE(
      agree(with_derivatives(each, {xs, factor}), with_derivatives(expected, {xs, factor}), 1e-8));
}

TEST(WhileLoop, DoesNotFailForARowThatHasStopped) {
  const Node table = given({1, 2, 3});
  const auto sum_of_rest = [&](const Nodes& first) {
    const auto body = [&](const Nodes& s) { return Nodes{s[0] + 1, s[1] + gather(table, s[0])}; };
    return while_loop([](const Nodes& s) { return s[0] < 3; }, body, {first[0], full({}, 0)},
                      {.max_steps = 3});
  };
  const Node sums = vmap(sum_of_rest, {given({0, 2, 7}, DType::i64)})[1];
  EXPECT_TRUE(gives(sums, {6, 3, 0}));
  EXPECT_TRUE(gives(derivative(sums, table), {1, 1, 2}));
}

TEST(WhileLoop, RunsInsideAScan) {
  const Node factors = given({1.7, 3, 1.2}, DType::f64);
  const Node x = scalar_f64(2);
  const auto through = [&](const auto& grow) {
    return [&](const Nodes& carry, const Nodes& factor) {
      return ScanResult{{grow(carry[0] * 0.2, factor[0])}};
    };
  };
  const auto looped = [](const Node& a, const Node& b) { return grown(a, b); };
  EXPECT_TRUE(
      agree(with_derivatives(scan(through(looped), {x}, {factors}).carry, {x, factors}),
            with_derivatives(unrolled_scan(through(grown_unrolled), {x}, {factors}, 3).carry,
                             {x, factors}),
            1e-8));
}

TEST(WhileLoop, DrawsAnewForEachTestOfItsCondition) {
  const auto tries = [](const Nodes& row) {
    return while_loop([](const Nodes&) { return random_uniform({}) < 0.75; },
                      [](const Nodes& s) { return Nodes{s[0] + 1}; }, row, {.max_steps = 200});
  };
  EXPECT_TRUE(gives(reduce_mean(vmap(tries, {full({2000}, 0)})[0]), {3}, 0.06));
}

TEST(WhileLoop, NamesWhatIsWrongAndTheLine) {
  const Node x = given({1, 2});
  const auto same = [](const Nodes& s) { return s; };
  const auto never = [](const Nodes&) { return full({1}, false, DType::boolean); };
  EXPECT_TRUE(gives(while_loop(never, same, {x})[0], {1, 2}));
  EXPECT_ERROR(while_loop([](const Nodes& s) { return s[0] < 1; }, same, {x}),
               "while_loop: the condition must be one bool, but has the shape (2)");
  EXPECT_ERROR(while_loop([](const Nodes& s) { return reduce_sum(s[0]); }, same, {x}),
               "must be one bool, but is f32; compare it, at while_loop_test.cpp");
  EXPECT_ERROR(while_loop(never, [](const Nodes& s) { return Nodes{reduce_sum(s[0])}; }, {x}),
               "after a step, state[0] has the shape (), but must have (2)");
  EXPECT_ERROR(while_loop(never, same, {x}, {.max_steps = 0}), "max_steps cannot be 0");
  EXPECT_ERROR(while_loop(never, [](const Nodes& s) { return Nodes{all_reduce(s[0])}; }, {x}),
               "ranks could disagree on how often that runs");
}

}  // namespace
}  // namespace weft
