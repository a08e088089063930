#include "support/lambda_op.h"

namespace weft {
namespace {

TEST(CustomOp, ComputeRunsOncePerPlanAndAHostCallbackOncePerStep) {
  int computes = 0;
  int calls = 0;
  const Node x = placeholder("x", {2, 2});
  const Node y = custom({transpose(x)}, [&](ComputeContext& c) {
    ++computes;
    return c.host({c.input(0)}, c.output_dims(), DType::f32, [&](auto inputs, Tensor& output) {
      ++calls;
      std::ranges::reverse_copy(inputs[0].template data<float>(), output.data<float>().begin());
    });
  });
  const Function f = Executor().compile({x}, {y + 1});
  for (int step = 0; step < 3; ++step)
    EXPECT_TRUE(is_near(f({counting({2, 2})})[0], tensor({2, 2}, {4, 2, 3, 1})));
  EXPECT_EQ(computes, 1);
  EXPECT_EQ(calls, 3);
}

TEST(CustomOp, ACallbackMayAssignItsOutput) {
  const Node x = given({1, 2});
  EXPECT_TRUE(gives(on_host(x, [](auto, Tensor& out) { out = vector_of({7, 8}); }), {7, 8}));
  EXPECT_ERROR(evaluate(on_host(x, [](auto, Tensor& out) { out = vector_of({7}); })),
               "replaced its output");
}

TEST(CustomOp, AShapeOnlyInputIsNeitherComputedNorFed) {
  const Node x = placeholder("x", {Dim::dynamic()});
  const Node never = custom({x}, [](ComputeContext&) -> View { throw Error("computed"); });
  EXPECT_TRUE(gives(zeros_like(never), {0, 0}, 0, {{x, counting({2})}}));
  EXPECT_TRUE(gives(ones_like(placeholder("unfed", {2})), {1, 1}));
}

TEST(CustomOp, AReductionCanAddToItsDestination) {
  const auto add_mean = [](const Node& base, const Node& x, double scale) {
    return custom({base, x}, [scale](ComputeContext& c) {
      View total = c.allocate(c.output_dims(), DType::f32);
      c.store(total, c.input(0), Write::replace);
      const View sum = c.reduce(Reducer::sum, c.input(1).dims, c.input(1), {true, false});
      c.store(total, Expr(*sum.reshape(total.dims)) * scale, Write::add);
      return total;
    });
  };
  const Node base = given({10, 20});
  EXPECT_TRUE(gives(add_mean(base, given(counting({2, 2})), 0.5), {11, 22}));
  EXPECT_TRUE(gives(add_mean(base, given(counting({0, 2})), 1), {10, 20}));
  EXPECT_TRUE(gives(base * 2 + reduce_mean(given(counting({2, 2})), 0), {21, 42}));
}

TEST(CustomOp, MistakesAreBlamedOnIt) {
  const Node x = given({1, 2});
  const auto identity = [](ComputeContext& c) { return c.input(0); };
  EXPECT_ERROR(evaluate(custom({x}, [](ComputeContext& c) { return c.input(0).slice(0, 0, 1); })),
               "Mine: compute gave f32 (1), but infer_shape promised f32 (2)");
  EXPECT_ERROR(evaluate(custom({x}, [](ComputeContext& c) { return c.input(0).slice(0, 1, 2); })),
               "leave axis 0");
  const auto overwrite = [](ComputeContext& c) {
    c.store(c.input(0), 0, Write::replace);
    return c.input(0);
  };
  EXPECT_ERROR(evaluate(custom({x}, overwrite)), "only to a buffer that it allocated");
  EXPECT_ERROR(derivative(custom({x}, identity), x),
               "gradient of Mine: the op Mine defines no gradient");
  const auto summed = [](const GradientContext& c) { return Nodes{reduce_sum(c.grad())}; };
  EXPECT_ERROR(derivative(custom({x}, identity, summed), x), "has the shape (), but must have (2)");
}

}  // namespace
}  // namespace weft
