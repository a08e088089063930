#include <weft/testing.h>

#include "support/lambda_op.h"

namespace weft {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// x^3, with a rule that says `factor * x^2`.
Node cube(const Operand& x, double factor) {
  const auto compute = [](ComputeContext& c) {
    const Expr a = c.input(0);
    return c.map(a * a * a);
  };
  const auto rule = [factor](const GradientContext& c) {
    return Nodes{c.grad() * factor * square(c.input(0))};
  };
  return make_node(std::make_shared<LambdaOp>(compute, rule), {x}, x.location);
}

// sin(x) from a callback that takes only f32, with a rule that says `factor * cos(x)`.
Node host_sine(const Node& x, double factor) {
  const auto callback = [](std::span<const Tensor> inputs, Tensor& output) {
    std::ranges::transform(inputs[0].data<float>(), output.data<float>().begin(),
                           [](float a) { return std::sin(a); });
  };
  return custom(
      {x},
      [=](ComputeContext& c) {
        return c.host({c.input(0)}, c.output_dims(), DType::f32, callback);
      },
      [=](const GradientContext& c) { return Nodes{c.grad() * factor * cos(c.input(0))}; });
}

Node residual_blocks(Node x, int first, int end) {
  for (int i = first; i < end; ++i) {
    const std::string name = std::to_string(i);
    x = nn::LayerNorm("norm" + name, 8)(x + relu(nn::Linear("fc" + name, 8, 8)(x)));
  }
  return x;
}

void expect_culprit(const GradientCheck& check, const Node& op, const Node& input) {
  EXPECT_FALSE(check.ok);
  ASSERT_TRUE(check.culprit) << check;
  EXPECT_TRUE(check.culprit->of.is(op)) << check;
  EXPECT_TRUE(check.culprit->by.is(input)) << check;
}

TEST(CheckGradients, FindsAWrongRuleInTheMiddleOfADeepModel) {
  const Node x = placeholder("x", {Dim::dynamic(1, 16), 8});
  const Feeds feeds{{x, random_tensor({4, 8}, 1)}};
  const Node before = tanh(residual_blocks(x, 0, 12));
  const auto loss_after = [](const Node& middle) {
    return cross_entropy(residual_blocks(middle, 12, 24), arange(4));
  };
  const Node right = loss_after(cube(before, 3));
  EXPECT_TRUE(GradientsMatch(right, variables(right), feeds, {.max_elementwise = 8}));

  const int line = __LINE__ + 1;
  const Node planted = cube(before, 3.003);
  const Node wrong = loss_after(planted);
  const GradientCheck check = check_gradients(wrong, variables(wrong), feeds);
  expect_culprit(check, planted, before);
  ASSERT_TRUE(check.culprit && check.culprit->by_element);
  const Extents& element = *check.culprit->by_element;
  EXPECT_EQ(check.culprit->of_element, element);
  const double input = evaluate(before, feeds).data<float>()[element[0] * 8 + element[1]];
  EXPECT_NEAR(check.culprit->analytic, 3.003 * input * input, 1e-5);
  EXPECT_NEAR(check.culprit->numeric, 3 * input * input, 1e-5);
  EXPECT_THAT(check.report,
              AllOf(HasSubstr("own rule is wrong is Mine f32"), HasSubstr("d input0["),
                    HasSubstr("check_gradients_test.cpp:" + std::to_string(line))));
}

TEST(CheckGradients, BlamesTheWrongOpWhereverItIsAndNeverANormalization) {
  for (int depth = 0; depth <= 6; ++depth) {
    const Node x = given(random_tensor({3, 8}, depth));
    const Node before = residual_blocks(x, 0, depth);
    const Node planted = cube(before, 2);
    expect_culprit(check_gradients(residual_blocks(planted, depth, 6), {x}), planted, before);
  }
}

TEST(CheckGradients, BlamesTheFirstOfTwoWrongOps) {
  const Node x = given({0.5, 0.8});
  const Node first = cube(x, 2);
  expect_culprit(check_gradients(sin(cube(exp(first), 1)), {x}), first, x);
}

TEST(CheckGradients, NamesTheInputWhoseGradientIsWrongOrMissing) {
  const Node x = given({0.5, 0.8});
  const Node derived = exp(x);
  const Node other = given({2, 3});
  const auto product = [](const Node& a, const Node& b, const LambdaOp::Gradient& rule) {
    return custom(
        {a, b}, [](ComputeContext& c) { return c.map(Expr(c.input(0)) * c.input(1)); }, rule);
  };
  const Node swapped = product(x, derived, [](const GradientContext& c) {
    return Nodes{c.grad() * c.input(1), c.grad() * c.input(1)};
  });
  expect_culprit(check_gradients(swapped, {x}), swapped, derived);
  const Node partial =
      product(x, other, [](const GradientContext& c) { return Nodes{c.grad() * c.input(1)}; });
  EXPECT_TRUE(GradientsMatch(partial, {x}));
  expect_culprit(check_gradients(partial, {x, other}), partial, other);
}

TEST(CheckGradients, ChecksACustomGradientAgainstItsValue) {
  const Node x = given({0.5, 0.8});
  // The value's own rule is wrong, but no gradient flows through it.
  const auto with_factor = [&](double factor) {
    return custom_gradient(cube(x, 7), {x},
                           [=](const Node& g) { return Nodes{g * factor * x * x}; });
  };
  EXPECT_TRUE(GradientsMatch(with_factor(3), {x}));
  const Node wrong = with_factor(2);
  expect_culprit(check_gradients(sin(wrong), {x}), wrong, x);
}

TEST(CheckGradients, FindsARuleThatIgnoresTheIncomingGradient) {
  const Node x = given({0.5});
  const Node y =
      custom_gradient(reduce_sum(sin(x)), {x}, [=](const Node&) { return Nodes{cos(x)}; });
  expect_culprit(check_gradients(y, {x}), y, x);
}

TEST(CheckGradients, FindsAFaultThatOnlyTheSecondOrderShows) {
  const Node x = given({0.5, 0.8});
  const Node y = custom_gradient(square(square(x)), {x},
                                 [=](const Node& g) { return Nodes{g * 4 * cube(x, 2)}; });
  EXPECT_TRUE(GradientsMatch(y, {x}));
  const GradientCheck check = check_gradients(y, {x}, {}, {.order = 3});
  EXPECT_EQ(check.order, 2);
  EXPECT_THAT(check.report, HasSubstr("is Mine f32 (2), from gradient of custom_gradient at"));
}

TEST(CheckGradients, EscapesControlCharactersInNames) {
  const Node x = variable("a\x1b[2J", vector_of({1, 2}));
  const Node y = custom_gradient(square(x), {x}, [](const Node& g) { return Nodes{g}; });
  const std::string report = check_gradients(y, {x}).report;
  EXPECT_THAT(report, HasSubstr("d 'a\\x1b[2J'"));
  EXPECT_EQ(report.find('\x1b'), std::string::npos);
}

TEST(CheckGradients, FindsOneWrongElementOfALargeInputAlongDirections) {
  const Node x = given(random_tensor({200, 300}, 1));
  Tensor slopes = Tensor::full({200, 300}, 1);
  slopes.data<float>()[123 * 300 + 45] = 1.5;
  const Node y =
      custom_gradient(x, {x}, [=](const Node& g) { return Nodes{g * constant(slopes)}; });
  EXPECT_EQ(check_gradients(sin(x), {x}).compared, 8);
  const GradientCheck check = check_gradients(reduce_sum(y), {x});
  ASSERT_TRUE(check.mismatch) << check;
  EXPECT_EQ(check.mismatch->by_element, (Extents{123, 45}));
  EXPECT_THAT(check.report, HasSubstr("d output[123, 45] / d input0[123, 45] is 1.5 by its rule"));
}

TEST(CheckGradients, ComputesInF64WhateverTheGraphsDtype) {
  // In f32 the sum would swallow every step.
  const Node x = given({0.5, 0.8});
  EXPECT_TRUE(GradientsMatch(cube(x, 3) + 1e4, {x}));
  EXPECT_FALSE(GradientsMatch(cube(x, 3.003) + 1e4, {x}));
  // An op that names f32 itself is widened too.
  const auto compute = [](ComputeContext& c) {
    View out = c.allocate(c.output_dims(), DType::f32);
    c.store(out, Expr(c.input(0)) * Expr(2, DType::f32) * c.constant(vector_of({1, 3})),
            Write::replace);
    return out;
  };
  const auto rule = [](const GradientContext& c) {
    return Nodes{c.grad() * constant(vector_of({2, 6}))};
  };
  EXPECT_TRUE(GradientsMatch(custom({x}, compute, rule), {x}, {}, {.tolerance = 1e-9}));
}

TEST(CheckGradients, AnF32CallbackGetsALooserTolerance) {
  const Node x = given(random_tensor({4, 8}, 2));
  const Node before = residual_blocks(x, 0, 2);
  const GradientCheck right = check_gradients(residual_blocks(host_sine(before, 1), 2, 4), {x});
  EXPECT_TRUE(right.ok) << right;
  EXPECT_EQ(right.tolerance, 1e-3);
  EXPECT_EQ(check_gradients(before, {x}).tolerance, 1e-5);
  const Node planted = host_sine(before, 1.05);
  expect_culprit(check_gradients(residual_blocks(planted, 2, 4), {x}), planted, before);
}

TEST(CheckGradients, KinksAndJumpsAreNoFaults) {
  const Node x = given({0, 0, 1, 1, -2, 1e-7});
  for (const Node& y : {relu(x), abs(x), floor(x) * x, clip(x, 0, 1), reduce_max(x) * x, sign(x),
                        where(x > 0, sqrt(x), 0), reduce_norm(slice(x, 0, 0, 2))}) {
    EXPECT_TRUE(GradientsMatch(y, {x}, {}, {.order = 2})) << y;
  }
  const GradientCheck check = check_gradients(relu(x), {x});
  EXPECT_EQ(check.compared, 6);
  EXPECT_EQ(check.moved, 2);
}

TEST(CheckGradients, KinksHideNoFault) {
  const Node x = given(Tensor::zeros({500}));
  const Node planted = cube(relu(x) + 1, 2);
  expect_culprit(check_gradients(reduce_sum(planted), {x}), planted, planted.inputs()[0]);
  EXPECT_THAT(check_gradients(relu(x) - relu(-x), {x}).report, HasSubstr("Kinks that cancel"));
}

TEST(CheckGradients, HoldsStopGradientFixed) {
  const Node x = given({0.5, 1.3});
  EXPECT_TRUE(GradientsMatch(x * stop_gradient(sin(x * stop_gradient(x))), {x}, {}, {.order = 3}));
  EXPECT_TRUE(GradientsMatch(square(x + stop_gradient(floor(x) - x)), {x}));
  const auto once = [=](const Node& g) { return Nodes{stop_gradient(g * cos(x))}; };
  EXPECT_TRUE(GradientsMatch(custom_gradient(sin(x), {x}, once), {x}));
}

TEST(CheckGradients, SeesTheTrainedVariablesAndTheNextMasksAndChangesNeither) {
  const Node w = variable("w", Tensor::full({64}, 1));
  const Node first = dropout(w, 0.5);
  const Node second = dropout(w, 0.5);
  const Node y = reduce_sum(first) + reduce_sum(cube(second, 2));
  Executor executor({.seed = 3});
  executor.compile({}, {y}, {{w, w * 2}})();
  const State before = executor.state();
  const Values kept = executor.compile({}, {second, y})()[0].to_vector<double>();

  const GradientCheck check = check_gradients(y, {w}, {}, {.executor = &executor});
  ASSERT_TRUE(check.mismatch && check.culprit) << check;
  const auto first_kept = std::ranges::find(kept, 4) - kept.begin();
  EXPECT_EQ(check.mismatch->by_element, Extents{first_kept});
  EXPECT_NEAR(check.culprit->numeric, 3 * 4 * 4, 1e-6);
  for (const auto& [name, value] : executor.state()) {
    EXPECT_TRUE(has_same_bits(value, before.at(name)));
  }
}

TEST(CheckGradients, PassesOnConvolutionAttentionAndDropoutModelsInF32) {
  nn::Pass pass{.training = true};
  // A black background and no bias put many units right on their kink, and tie the pools.
  const Node images = relu(given(random_tensor({3, 1, 12, 12}, 1, DType::f32, -6, 1)));
  const Node bias = variable("bias", Tensor::zeros({4, 1, 1}));
  const Node maps = max_pool2d(relu(nn::Conv2d("c1", 1, 4, 3, {.bias = false})(images) + bias), 2);
  const Node normed = nn::BatchNorm("bn", 4)(nn::Conv2d("c2", 4, 4, 2)(maps), pass);
  const Node convolved = nn::Linear("head", 64, 3)(flatten(relu(normed), 1, -1));

  const Node tokens = nn::Embedding("embed", 6, 8)(reshape(arange(12) % 6, {3, 4}));
  const Node heads = swapaxes(unflatten(nn::Linear("qkv", 8, 8)(tokens), -1, {2, 4}), 1, 2);
  const Node attended = attention(heads, gelu(heads), heads, {.causal = true});

  const Node once = dropout(residual_blocks(given(random_tensor({3, 8}, 2)), 0, 1), 0.3);
  const Node dropped = nn::Dropout("drop")(dropout(residual_blocks(once, 1, 2), 0.3), pass);

  for (const Node& logits : {convolved, flatten(attended, 1, -1), dropped}) {
    const Node loss = cross_entropy(logits, arange(3));
    const GradientCheck check = check_gradients(loss, trainable_variables(loss), {}, {.order = 2});
    EXPECT_TRUE(check.ok) << check;
    EXPECT_EQ(check.skipped, 0);
  }
}

TEST(CheckGradients, TakesValuesInBetweenAsXs) {
  const Node x = given({0.5, 0.8});
  const Node hidden = exp(x);
  EXPECT_TRUE(GradientsMatch(hidden * sin(hidden) * x, {hidden, x, given({1})}, {}, {.order = 2}));
  EXPECT_THAT(check_gradients(cube(hidden, 2), {hidden}).report, HasSubstr("d xs[0][0]"));
}

TEST(CheckGradients, FailsWhereNothingCanBeCompared) {
  const Node x = given({0, 1});
  EXPECT_THAT(check_gradients(log(x - 1), {x}).report,
              AllOf(HasSubstr("y is not finite"), HasSubstr("log: Log gave NaN")));
  EXPECT_THAT(check_gradients(sqrt(x), {x}).report,
              AllOf(HasSubstr("A derivative is not finite"), HasSubstr("gradient of sqrt")));
  const Node only_here = where(x == floor(x), x, NAN);
  const GradientCheck check = check_gradients(only_here, {x});
  EXPECT_FALSE(check.ok);
  EXPECT_THAT(check.report, HasSubstr("Nothing could be compared"));
}

TEST(CheckGradients, RefusesBadArguments) {
  const Node x = placeholder("x", {2});
  const auto check = [&](const Nodes& xs, const Feeds& feeds, const GradientCheckOptions& options) {
    return check_gradients(sin(x), xs, feeds, options);
  };
  const Feeds feeds{{x, vector_of({1, 2})}};
  EXPECT_ERROR(check({}, feeds, {}), "check_gradients: xs is empty");
  EXPECT_ERROR(check({arange(2)}, feeds, {}), "xs[0] is i64");
  EXPECT_ERROR(check({x}, {}, {}), "the placeholder 'x' is needed");
  EXPECT_ERROR(check({x}, {{x, vector_of({1})}}, {}), "'x' is f32 (2), but was fed f32 (1)");
  EXPECT_ERROR(check({x}, feeds, {.order = 0}), "order must be positive");
  EXPECT_ERROR(check({x}, feeds, {.tolerance = kNan}), "tolerance must be positive");
  EXPECT_ERROR(check({x}, feeds, {.directions = 0}), "directions must be positive");
}

}  // namespace
}  // namespace weft
