// The tools that look into a graph also look into the bodies of its loops.
#include <weft/testing.h>

#include <cstdlib>

#include "support/helpers.h"

namespace weft {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string on_line(int line) { return "at loops_test.cpp:" + std::to_string(line); }

std::string nan_report(const Node& y, CheckFinite check = CheckFinite::results) {
  return error_of([&] { Executor({.check_finite = check}).evaluate(y); });
}

TEST(NanInABody, IsTracedToItsOpAndStep) {
  const int line = __LINE__ + 2;
  const auto body = [](const Nodes& carry, const Nodes& x) {
    return ScanResult{{carry[0] + log(x[0])}};
  };
  const Node xs = given({1, 2, -3, 4, -5});
  const Node forwards = scan(body, {full({}, 0)}, {xs}).carry[0];
  EXPECT_EQ(nan_report(forwards), "log: Log gave NaN, where input 0 is -3, in step 2 of scan " +
                                      on_line(line + 3) + "; it reached output 0, " +
                                      on_line(line));
  const Node backwards = scan(body, {full({}, 0)}, {xs}, {.reverse = true}).carry[0];
  EXPECT_THAT(nan_report(backwards), HasSubstr("input 0 is -5, in step 4 of scan"));
}

TEST(NanInABody, IsTracedBackToAnOverflowInAnEarlierStep) {
  const auto body = [](const Nodes& carry, const Nodes& /*x*/) {
    return ScanResult{{carry[0] * 1e15, carry[1] + sin(carry[0])}};
  };
  const Node sum = scan(body, {given({1}), given({0})}, {}, {.length = 6}).carry[1];
  EXPECT_THAT(nan_report(sum), AllOf(StartsWith("multiply: Multiply gave inf"),
                                     testing::ContainsRegex("in step 2 .*NaN in sin .*in step 3")));
}

TEST(NanInABody, IsBlamedOnTheOpOutsideThatMadeIt) {
  const auto body = [](const Nodes& carry, const Nodes& x) {
    return ScanResult{{carry[0] + x[0]}};
  };
  const Node sum = scan(body, {full({}, 0)}, {sqrt(given({1, -1}))}).carry[0];
  EXPECT_THAT(nan_report(sum), AllOf(StartsWith("sqrt: "), Not(HasSubstr("step"))));
}

TEST(NanInABody, NamesEachLoopAroundIt) {
  const auto count_down = [](const Nodes& row) {
    const auto step = [](const Nodes& s) { return Nodes{s[0] + 1, s[1] + sqrt(s[2]), s[2] - 1}; };
    return Nodes{while_loop([](const Nodes& s) { return s[0] < 4; }, step,
                            {full({}, 0), full({}, 0), row[0]})[1]};
  };
  EXPECT_THAT(nan_report(vmap(count_down, {given({9, 2})})[0]),
              testing::ContainsRegex("^sqrt: .*in step 3 of while_loop .*in row 1 of vmap"));
}

TEST(NanInABody, IsFoundInTheBackwardLoop) {
  const int line = __LINE__ + 2;
  const auto body = [](const Nodes& carry, const Nodes& x) {
    return ScanResult{{carry[0] + sqrt(x[0])}};
  };
  const Node xs = given({1, 0, 4});
  const Node slope = gradients(scan(body, {full({}, 0)}, {xs}).carry[0], {xs})[0];
  EXPECT_THAT(nan_report(slope), AllOf(StartsWith("gradient of sqrt: "), HasSubstr("in step 1 of"),
                                       EndsWith(on_line(line))));
}

TEST(NanInABody, CountsIfMaskedOnlyInEveryOp) {
  const auto body = [](const Nodes& carry, const Nodes& x) {
    return ScanResult{{carry[0] + where(x[0] > 0, sqrt(x[0]), 0)}};
  };
  const Node sum = scan(body, {full({}, 0)}, {given({4, -1})}).carry[0];
  EXPECT_EQ(Executor({.check_finite = CheckFinite::results}).evaluate(sum).item<float>(), 2);
  EXPECT_THAT(nan_report(sum, CheckFinite::every_op),
              AllOf(StartsWith("sqrt: "), HasSubstr("in step 1 of scan")));
}

TEST(NanInABody, IsNotSoughtInStepsAndSidesThatDoNotRun) {
  const Node x = reduce_sum(given({3}));
  const Node side = cond(
      x > 0, [&] { return Nodes{sqrt(x)}; }, [&] { return Nodes{sqrt(-x)}; })[0];
  const Node last =
      while_loop([](const Nodes& s) { return s[0] > 1; },
                 [](const Nodes& s) { return Nodes{log(s[0])}; }, {x}, {.max_steps = 9})[0];
  const Node slope = gradients(side + last, {x})[0];
  EXPECT_NEAR(Executor({.check_finite = CheckFinite::every_op}).evaluate(slope).item<float>(),
              0.5 / std::sqrt(3) + 1 / (3 * std::log(3)), 1e-6);
}

// sin(x), with a rule that is off by `factor` where x is above `from`.
Node flawed_sine(const Node& x, double factor, double from) {
  return custom_gradient(sin(x), {x}, [=](const Node& g) {
    return Nodes{g * cos(x) * where(x > from, factor * ones_like(x), 1)};
  });
}

TEST(WrongRuleInABody, IsNamedWithAStepInWhichItIsWrong) {
  const Node xs = given({0.1, 0.2, 3, 0.3});
  for (const double factor : {1.0, 2.0}) {
    Node flawed;
    const auto body = [&](const Nodes& carry, const Nodes& x) {
      flawed = flawed_sine(0.1 * carry[0] + x[0], factor, 2);
      return ScanResult{{tanh(flawed) + carry[0]}};
    };
    const GradientCheck check = check_gradients(scan(body, {full({}, 0)}, {xs}).carry[0], {xs});
    ASSERT_EQ(check.ok, factor == 1) << check;
    if (check.ok) continue;
    ASSERT_TRUE(check.culprit) << check;
    EXPECT_TRUE(check.culprit->of.is(flawed)) << check;
    EXPECT_THAT(check.report, HasSubstr("\n  in step 2 of scan at loops_test.cpp:"));
  }
}

TEST(WrongRuleInABody, IsFoundThroughNestedTransforms) {
  const Node w = given({0.5, 0.7});
  Node flawed;
  const auto of_row = [&](const Nodes& row) {
    const auto step = [&](const Nodes& s) {
      const Branch turned = [&] { return Nodes{flawed = flawed_sine(s[1] * w, 3, -9)}; };
      return Nodes{s[0] + 1, cond(row[0] > 0, turned, [&] { return Nodes{s[1] * w}; })[0]};
    };
    return Nodes{while_loop([](const Nodes& s) { return s[0] < 2; }, step,
                            {full({}, 0), full({2}, 1)}, {.max_steps = 5})[1]};
  };
  const GradientCheck check = check_gradients(vmap(of_row, {given({-1, 1})})[0], {w});
  ASSERT_TRUE(check.culprit) << check;
  EXPECT_TRUE(check.culprit->of.is(flawed)) << check;
  EXPECT_THAT(check.report,
              testing::ContainsRegex("in cond .*in step 0 of while_loop .*in row 1 of vmap"));
}

class PicturedLoop : public testing::Test {
 protected:
  const Node xs = placeholder("xs", {5, 3});
  const Node w = variable("w", {3}, init::normal());
  Node inside;
  const Node loss = reduce_sum(scan(
                                   [this](const Nodes& carry, const Nodes& x) {
                                     inside = tanh(carry[0] * w + x[0]);
                                     return ScanResult{{inside}};
                                   },
                                   {full({3}, 0)}, {xs})
                                   .carry[0]);
};

TEST_F(PicturedLoop, HasItsBodyInAFrame) {
  const std::string dot = to_dot({loss}, {.captions = {{inside, "state"}}});
  const size_t frame = dot.find("label=\"body of scan at loops_test.cpp:");
  ASSERT_NE(frame, std::string::npos);
  EXPECT_THAT(dot.substr(frame, dot.find('}', frame) - frame),
              AllOf(HasSubstr(R"(carry\nf32 (3))"), HasSubstr(R"(row\nf32 (3))"),
                    HasSubstr(R"(state\nTanh\nf32 (3))"), Not(HasSubstr("ReduceSum"))));
  EXPECT_THAT(dot, HasSubstr("[style=dotted"));
}

TEST_F(PicturedLoop, AndItsGradientAreDrawnByGraphviz) {
  const std::string dot = to_dot({gradients(loss, {w})[0]});
  EXPECT_THAT(dot, HasSubstr("body of gradient of scan"));
  if (std::system("dot -V 2>/dev/null") != 0) GTEST_SKIP() << "Graphviz is not installed";
  const TemporaryFolder folder;
  const std::string path = folder.write("graph.dot", dot);
  ASSERT_EQ(std::system(("dot -Tsvg -O '" + path + "' 2>'" + path + ".log'").c_str()), 0);
  EXPECT_EQ(read_file(path + ".log"), "");
}

TEST_F(PicturedLoop, ShowsItsKernelsInThePlanAndTheProfile) {
  const Function f = Executor().compile({xs}, {loss});
  EXPECT_THAT(f.describe_plan({Tensor::zeros({5, 3})}),
              testing::ContainsRegex(": loop of 5 steps.*\n  [|]   t[0-9]+ = tanh"));
  const Profile profile = f.profile({Tensor::zeros({5, 3})}, 1);
  EXPECT_THAT(profile.kernels,
              testing::Contains(testing::Field(&KernelProfile::work, StartsWith("5 x map (3)"))));
}

}  // namespace
}  // namespace weft
