#include "support/lambda_op.h"

namespace weft {
namespace {

std::string at_line(int line) { return ", at finite_check_test.cpp:" + std::to_string(line); }

Tensor checked(const Node& y, CheckFinite check = CheckFinite::results, const Feeds& feeds = {}) {
  return Executor({.check_finite = check}).evaluate(y, feeds);
}

TEST(CheckFinite, NamesTheOpThatMadeANanAndChangesNoVariable) {
  const Node x = placeholder("x", {3});
  const Node w = variable("w", vector_of({1, 1, 1}));
  const int line = __LINE__ + 1;
  const Node logs = log(w * x);
  const Node loss = reduce_sum(dropout(tanh(logs), 1e-9));
  const Updates updates = Adam().minimize(loss);
  for (ExecutorOptions options : all_options()) {
    options.check_finite = CheckFinite::results;
    Executor executor(options);
    const Function step = executor.compile({x}, {loss}, updates);
    step({vector_of({1, 2, 3})});
    executor.set(w, vector_of({1, 1, 1}));
    const State before = executor.state();
    EXPECT_EQ(error_of([&] {
                step({vector_of({1, -2, -3})});
              }),
              "log: Log gave NaN in 2 of 3 elements, first at [1], where input 0 is -2 there; it "
              "reached output 0" +
                  at_line(line));
    for (const auto& [name, value] : executor.state()) {
      EXPECT_TRUE(has_same_bits(value, before.at(name))) << name;
    }
    step({vector_of({1, 2, 3})});
  }
}

TEST(CheckFinite, NamesTheForwardLineOfABackwardOp) {
  const Node w = variable("w", vector_of({1, 0}));
  const int line = __LINE__ + 1;
  const Node root = sqrt(w);
  const Node loss = reduce_sum(root);
  const Function step =
      Executor({.check_finite = CheckFinite::results}).compile({}, {loss}, Sgd().minimize(loss));
  EXPECT_THAT(error_of([&] { step(); }),
              testing::AllOf(testing::StartsWith("gradient of sqrt: "),
                             testing::HasSubstr("gave inf in 1 of 2 elements, first at [1]"),
                             testing::EndsWith("the update of 'w'" + at_line(line))));
}

TEST(CheckFinite, TracesANanBackToTheInfinityThatItCameFrom) {
  const Node huge = exp(given({1, 100}));
  EXPECT_ERROR(checked(huge / (1 + huge)),
               "exp: Exp gave inf in 1 of 2 elements, first at [1], "
               "where input 0 is 100 there; it became NaN in divide at finite_check_test.cpp");
  const Node masked = where(given({1, 2}) > 5, 0, -kInf);
  EXPECT_ERROR(checked(softmax(masked)), "softmax: Softmax gave NaN");
}

TEST(CheckFinite, NamesAFeedOrAVariableThatIsNotFinite) {
  const Node x = placeholder("x", {2}, DType::f16);
  EXPECT_ERROR(checked(x + 1, CheckFinite::results, {{x, vector_of({1, kNan}, DType::f16)}}),
               "placeholder: 'x' holds NaN in 1 of 2 elements, first at [1]");
  EXPECT_ERROR(checked(variable("w", vector_of({-kInf})) * 2), "variable: 'w' holds -inf");
}

TEST(CheckFinite, OnlyEveryOpStopsAtAValueThatGetsMasked) {
  const Node x = given({-1, 4});
  const Node root = where(x > 0, sqrt(x), 0);
  EXPECT_TRUE(is_near(checked(root), vector_of({0, 2})));
  EXPECT_ERROR(checked(root, CheckFinite::every_op), "sqrt: Sqrt gave NaN");
  EXPECT_ERROR(checked(root + log(x)), "log: Log gave NaN");
  EXPECT_TRUE(
      is_near(checked(softmax(where(x > 0, x, -kInf)), CheckFinite::every_op), vector_of({0, 1})));
}

TEST(CheckFinite, LooksAtTheDrawsOfTheStepThatFailed) {
  const Node first = randint(0, 10, {4});
  const Node second = random_uniform({1000}) - 0.5;
  const Node count = variable("count", Tensor::zeros({}));
  Executor executor({.check_finite = CheckFinite::results});
  executor.compile({}, {first}, {{count, count + 1}})();
  const Values drawn = executor.compile({}, {first, second})()[1].to_vector<double>();
  const auto negative = std::ranges::count_if(drawn, [](double x) { return x < 0; });
  EXPECT_ERROR(executor.compile({}, {first, sqrt(second)}, {{count, count + 1}})(),
               "NaN in " + std::to_string(negative) + " of 1000");
}

TEST(CheckFinite, LeavesAFiniteRunAndOtherErrorsAsTheyAre) {
  const Node x = given(random_tensor({4, 6}, 1));
  const Node y = dropout(nn::LayerNorm("norm", 6)(nn::Linear("fc", 6, 6)(x)), 0.5);
  const Node loss = cross_entropy(attention(y, y, y, {.causal = true}), arange(4));
  const Updates updates = Adam().minimize(loss);
  const auto trained = [&](CheckFinite check) {
    Executor executor({.check_finite = check});
    const Function step = executor.compile({}, {loss, arange(2), slice(x, 0, 0, 0)}, updates);
    for (int i = 0; i < 3; ++i) step();
    return executor.state();
  };
  const State expected = trained(CheckFinite::off);
  for (const CheckFinite check : {CheckFinite::results, CheckFinite::every_op}) {
    for (const auto& [name, value] : trained(check)) {
      EXPECT_TRUE(has_same_bits(value, expected.at(name))) << name;
    }
    EXPECT_ERROR(checked(on_host(x, [](auto, Tensor&) { throw Error("no"); }), check), "Mine: no");
  }
}

}  // namespace
}  // namespace weft
