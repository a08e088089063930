#include <weft/autodiff/custom_gradient.h>
#include <weft/autodiff/derivatives.h>

#include <cmath>

#include "support/lambda_op.h"

namespace weft {
namespace {

Nodes unchanged(const Node& gradient) { return {gradient}; }

TEST(CustomGradient, ReplacesTheGradientAndKeepsTheValue) {
  const Node x = given({0.5, 1.5});
  const Node rounded = custom_gradient(floor(x), {x}, unchanged);
  EXPECT_TRUE(gives(rounded, {0, 1}));
  EXPECT_TRUE(gives(derivative(3 * rounded + x, x), {4, 4}));
  EXPECT_TRUE(gives(jvp(3 * rounded, {x}, {x}), {1.5, 4.5}));
  const Node clipped = custom_gradient(x, {x}, [](const Node& g) { return Nodes{clip(g, -2, 2)}; });
  EXPECT_TRUE(gives(derivative(square(clipped), x), {1, 2}));
}

TEST(CustomGradient, OnlyTheListedInputsGetOne) {
  const Node a = given({1, 2});
  const Node b = given({3});
  const Node unlisted = given({4});
  const auto rule = [](const Node& g) { return Nodes{Node(), reduce_sum(g, {.keepdims = true})}; };
  const Nodes grads =
      gradients(reduce_sum(custom_gradient(a * unlisted, {a, b}, rule)), {a, b, unlisted});
  EXPECT_TRUE(gives(grads[0], {0, 0}));
  EXPECT_TRUE(gives(grads[1], {2}));
  EXPECT_TRUE(gives(grads[2], {0}));
}

TEST(CustomGradient, AnInputIsTrainedButNotComputed) {
  const Node w = variable("w", vector_of({1, 2}));
  const auto refuse = [](ComputeContext&) -> View { throw Error("computed"); };
  const Node never = custom({w}, refuse, [](const GradientContext& c) { return Nodes{c.grad()}; });
  const Node fed = placeholder("fed", {Dim::dynamic()});
  const Node loss = reduce_sum(square(custom_gradient(fed, {never + fed}, unchanged)));
  Executor executor;
  executor.compile({fed}, {loss}, Sgd({.learning_rate = 1}).minimize(loss))({vector_of({3, 4})});
  EXPECT_TRUE(is_near(executor.get(w), vector_of({-5, -6})));
}

Node sine(const Node& x, double phase) {
  return custom_gradient(stop_gradient(sin(x + phase)), {x}, [x, phase](const Node& g) {
    return Nodes{g * sine(x, phase + std::acos(0))};
  });
}

TEST(CustomGradient, TheRuleIsDifferentiatedAgain) {
  const Node x = given({0, 1}, DType::f64);
  const Node opaque = on_host(x, [](std::span<const Tensor> in, Tensor& out) {
    for (int i = 0; i < 2; ++i) out.data<double>()[i] = std::exp(2 * in[0].data<double>()[i]);
  });
  const Node y = custom_gradient(opaque, {x},
                                 [](const Node& g, const Node& out) { return Nodes{2 * g * out}; });
  EXPECT_TRUE(gives(derivative(y, x, 3), {8, 8 * std::exp(2)}, 1e-15));
  EXPECT_TRUE(gives(hvp(reduce_sum(y), {x}, {ones_like(x)})[0], {4, 4 * std::exp(2)}, 1e-15));
  EXPECT_TRUE(gives(derivative(sine(x, 0), x, 3), {-1, -std::cos(1)}, 1e-15));
}

TEST(CustomGradient, ALongChainOfCapturedNodesIsFreedWithoutRecursion) {
  auto token = std::make_shared<int>();
  const std::weak_ptr<int> watcher = token;
  {
    const Node x = given({1});
    Node last =
        custom_gradient(x, {x}, [held = std::move(token)](const Node& g) { return Nodes{g}; });
    for (int link = 0; link < 200000; ++link) {
      last = custom_gradient(x, {x}, [last](const Node& g) { return Nodes{g * last}; });
    }
    EXPECT_TRUE(gives(derivative(last, x), {1}));
    EXPECT_FALSE(watcher.expired());
  }
  EXPECT_TRUE(watcher.expired());
}

TEST(CustomGradient, AWrongRuleIsAnError) {
  const Node x = given({1, 2});
  const auto with = [&](const GradientRule& rule) {
    return derivative(custom_gradient(x, {x}, rule), x);
  };
  EXPECT_ERROR(with([](const Node&) { return Nodes{}; }),
               "gradient of custom_gradient: the rule gave 0 gradients for 1 inputs");
  EXPECT_ERROR(with([](const Node& g) { return Nodes(2, g); }), "gave 2 gradients for 1 inputs");
  EXPECT_ERROR(with([](const Node& g) { return Nodes{reduce_sum(g)}; }),
               "input 0 has the shape (), but must have (2), at custom_gradient_test.cpp:");
  EXPECT_ERROR(with([](const Node& g) { return Nodes{cast(g, DType::f64)}; }),
               "the gradient for input 0 is f64, but must be f32");
  EXPECT_ERROR(with({}), "custom_gradient: the rule is empty");
  EXPECT_ERROR(custom_gradient(argmax(x), {x}, unchanged), "the value is i64");
  EXPECT_ERROR(custom_gradient(x, {x, argmax(x)}, unchanged), "input 1 is i64");

  const Node fed = placeholder("fed", {Dim::dynamic()});
  const Node late = derivative(custom_gradient(x, {fed}, unchanged), fed);
  EXPECT_ERROR(evaluate(late, {{fed, counting({3})}}), "has the shape (2), but must have (3)");
}

// `2 * x`, whose rule takes a gradient through another of its kind, `depth` times over.
Node nested_rules(const Node& x, int depth) {
  if (depth == 0) return 2 * x;
  return custom_gradient(2 * x, {x},
                         [=](const Node& g) { return vjp(nested_rules(x, depth - 1), {x}, g); });
}

TEST(CustomGradient, RulesMayTakeGradientsButNotWithoutEnd) {
  const Node x = given({1});
  const Node circular = custom_gradient(
      x, {x}, [x](const Node& g, const Node& output) { return vjp(output, {x}, g); });
  EXPECT_ERROR(derivative(circular, x), "a rule cannot differentiate its own result");
  EXPECT_ERROR(jvp(circular, {x}, {x}), "a rule cannot differentiate its own result");
  EXPECT_ERROR(derivative(nested_rules(x, 201), x), "nested more than 200 deep");
  EXPECT_TRUE(gives(derivative(nested_rules(x, 200), x), {2}));
}

}  // namespace
}  // namespace weft
