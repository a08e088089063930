// `./dev oracle` also compares these functions with PyTorch's.
#include <weft/autodiff/derivatives.h>

#include <cmath>

#include "ops/op_table.h"
#include "support/lambda_op.h"

namespace weft {
namespace {

constexpr JacobianOptions kBothModes[] = {{JacobianMode::forward}, {JacobianMode::reverse}};

Node along_ones(const Node& y, const Node& x, int order = 1) {
  Node result = y;
  for (int taken = 0; taken < order; ++taken) result = jvp(result, {x}, {ones_like(x)});
  return result;
}

TEST(Jvp, TangentsAddUpAndUnrelatedNodesBringNothing) {
  const Node a = given({1, 2});
  const Node b = given(tensor({}, {3}));
  const Node other = given({7});
  EXPECT_TRUE(gives(jvp(a * b, {a, b, other}, {given({10, 20}), b, other}), {33, 66}));
  EXPECT_TRUE(gives(jvp(a, {other}, {other}), {0, 0}));
  EXPECT_TRUE(gives(jvp(a, {}, {}), {0, 0}));
  EXPECT_TRUE(gives(jvp(a, {a, a}, {a, a}), {2, 4}));
  EXPECT_TRUE(gives(along_ones(stop_gradient(a) * a, a), {1, 2}));
  const Node hidden = 3 * a;
  EXPECT_TRUE(gives(along_ones(square(hidden), hidden), {6, 12}));
  EXPECT_EQ(along_ones(cast(a, DType::bf16), a).dtype(), DType::bf16);
}

TEST(Jvp, MatchesFiniteDifferencesForEveryOp) {
  constexpr double kStep = 1e-6;
  for (const OpCase& row : all_cases()) {
    const Node step = placeholder("step", {}, DType::f64);
    Nodes inputs;
    for (const auto& [shape, low, high, dtype] : row.inputs) {
      Node x = given(random_tensor(shape, 7 + inputs.size(), dtype, low, high));
      if (is_float(dtype)) x += step * given(random_tensor(shape, inputs.size(), dtype));
      inputs.push_back(x);
    }
    const Node y = cast(row.build(inputs), DType::f64);
    const Function f = Executor().compile({step}, {y, along_ones(y, step)});
    const auto at = [&](double offset) { return f({Tensor::full({}, offset, DType::f64)}); };
    const auto slope = [](const Values& ends) { return (ends[0] - ends[1]) / (2 * kStep); };
    const auto numeric = reference::zip({to_array(at(kStep)[0]), to_array(at(-kStep)[0])}, slope);
    EXPECT_TRUE(is_near(at(0)[1], numeric, 1e-6)) << row.name;
  }
}

TEST(Jvp, HigherOrdersAreRightAtExactZeros) {
  const Node x = given({0});
  EXPECT_TRUE(gives(along_ones(square(sin(x)), x, 2), {2}));
  EXPECT_TRUE(gives(derivative(along_ones(square(sin(x)), x), x), {2}));
  const Values expected{0, 0, 0, 24, 0};
  for (int order = 1; order <= 5; ++order) {
    EXPECT_TRUE(gives(along_ones(pow(x, 4), x, order), {expected[order - 1]}));
  }
  const Node tangent = given({0});
  EXPECT_TRUE(gives(derivative(jvp(exp(x), {x}, {tangent}), tangent), {1}));
}

TEST(Jvp, AbsorbsWhatTheGradientAbsorbs) {
  const Node x = given({-1, 0});
  for (const Node& branch : {sqrt(x), log(x), 1 / x, pow(x, 0.5), x * log(x)}) {
    for (int order = 1; order <= 3; ++order) {
      EXPECT_TRUE(gives(along_ones(where(x > 0, branch, 0), x, order), {0, 0})) << order;
    }
  }
  const Node zero = given({0});
  for (const Node& y : {zero * sqrt(zero), 0 * sqrt(zero), cos(sqrt(zero)), relu(log(zero))}) {
    EXPECT_TRUE(gives(derivative(y, zero), {0}));
    EXPECT_TRUE(gives(along_ones(y, zero), {0}));
  }
  EXPECT_TRUE(gives(jvp(sqrt(zero), {zero}, {zero}), {0}));
  EXPECT_TRUE(gives(along_ones(sqrt(zero), zero), {kInf}));
}

TEST(Jvp, LeavesNothingOfItsBackwardPassToCompute) {
  const Node x = given(counting({4, 4}));
  const Node y = matmul(given(counting({4, 4})), x);
  const Function f = Executor({.fuse = false}).compile({}, {jvp(y, {x}, {x})});
  const Function plain = Executor({.fuse = false}).compile({}, {y});
  EXPECT_TRUE(is_near(f()[0], plain()[0]));
  EXPECT_EQ(f.stats().kernels, plain.stats().kernels);
}

TEST(Jacobian, HasTheAxesOfYAndThenThoseOfX) {
  const Node w = given(counting({2, 3}));
  const Node x = given({1, 2, 3});
  const Node scale = given(tensor({}, {1}, DType::f64));
  const Node y = matmul(w, x) * cast(scale, DType::f32);
  for (const JacobianOptions& mode : kBothModes) {
    const Nodes blocks = jacobian(y, {w, x, scale, given({5})}, mode);
    EXPECT_EQ(blocks[0].shape(), (Shape{2, 2, 3}));
    EXPECT_TRUE(gives(blocks[0], {1, 2, 3, 0, 0, 0, 0, 0, 0, 1, 2, 3}));
    EXPECT_TRUE(is_near(evaluate(blocks[1]), counting({2, 3})));
    EXPECT_TRUE(is_near(evaluate(blocks[2]), vector_of({8, 26}, DType::f64)));
    EXPECT_TRUE(is_near(evaluate(blocks[3]), Tensor::zeros({2, 1})));
    const Node empty = given(counting({0}));
    EXPECT_EQ(evaluate(jacobian(empty, {x}, mode)[0]).shape(), (Shape{0, 3}));
    EXPECT_EQ(evaluate(jacobian(x, {empty}, mode)[0]).shape(), (Shape{3, 0}));
  }
}

TEST(Jacobian, IsDifferentiableAndKeepsAnInfinityInItsPlace) {
  const Node x = given({0, 4});
  for (const JacobianOptions& mode : kBothModes) {
    EXPECT_TRUE(gives(jacobian(sqrt(x), {x}, mode)[0], {kInf, 0, 0, 0.25}));
    EXPECT_TRUE(gives(jacobian(x * sqrt(x), {x}, mode)[0], {0, 0, 0, 3}));
    EXPECT_TRUE(gives(derivative(jacobian(x * x * x, {x}, mode)[0], x), {0, 24}));
  }
}

TEST(Jacobian, TakesItsSizesFromTheFeeds) {
  const Node bounded = placeholder("bounded", {Dim::dynamic(0, 3), Dim::dynamic(1, 2)});
  for (const JacobianOptions& mode : kBothModes) {
    const Function f = Executor().compile({bounded}, jacobian(square(bounded), {bounded}, mode));
    EXPECT_TRUE(is_near(f({tensor({2, 1}, {1, 2})})[0], tensor({2, 1, 2, 1}, {2, 0, 0, 4})));
    EXPECT_EQ(f({counting({0, 2})})[0].shape(), (Shape{0, 2, 0, 2}));
  }
  const Node any = placeholder("any", Shape::unknown_rank());
  const Node scale = given(tensor({}, {2}));
  const Feeds feeds{{any, counting({2, 2})}};
  EXPECT_TRUE(is_near(evaluate(jacobian(any * scale, {scale})[0], feeds), counting({2, 2})));
  EXPECT_TRUE(gives(jacobian(reduce_sum(square(any)), {any})[0], {0, 2, 4, 6}, 0, feeds));
  const Feeds pair{{any, counting({2})}};
  EXPECT_TRUE(gives(jacobian(any * 2, {any})[0], {2, 0, 0, 2}, 0, pair));
  EXPECT_TRUE(gives(hessian(reduce_sum(any * any * any), {any})[0][0], {0, 0, 0, 6}, 0, pair));
}

TEST(Hessian, HasABlockForEachPair) {
  const Node a = given({1, 2});
  const Node b = given(tensor({}, {3}));
  const auto blocks = hessian(reduce_sum(square(a)) * b * b, {a, b});
  EXPECT_TRUE(is_near(evaluate(blocks[0][0]), tensor({2, 2}, {18, 0, 0, 18})));
  EXPECT_TRUE(is_near(evaluate(blocks[0][1]), vector_of({12, 24})));
  EXPECT_TRUE(is_near(evaluate(blocks[1][0]), vector_of({12, 24})));
  EXPECT_TRUE(is_near(evaluate(blocks[1][1]), tensor({}, {10})));
  EXPECT_TRUE(is_near(evaluate(hessian(a * a * a, {a})[0][0]),
                      tensor({2, 2, 2}, {6, 0, 0, 0, 0, 0, 0, 12})));
}

TEST(Hessian, IsRightAtZerosAndForFusedOps) {
  const Node x = given({0, 0, 3});
  EXPECT_TRUE(gives(hessian(reduce_prod(x), {x})[0][0], {0, 3, 0, 3, 0, 0, 0, 0, 0}));
  EXPECT_TRUE(gives(hvp(reduce_prod(x), {x}, {given({1, 0, 0})})[0], {0, 3, 0}));
  const Node logits = given({0.5, 0.5});
  const Node loss = cross_entropy(logits, given(tensor({}, {0}, DType::i64)));
  EXPECT_TRUE(gives(hessian(loss, {logits})[0][0], {0.25, -0.25, -0.25, 0.25}));
  const Node edge = given({-1, 0, 1});
  const Node guarded = reduce_sum(where(edge > 0, sqrt(edge), 0));
  EXPECT_TRUE(gives(hvp(guarded, {edge}, {ones_like(edge)})[0], {0, 0, -0.25}));
}

TEST(Hvp, IsTheProductWithTheHessianEvenIfThatIsNotSymmetric) {
  const Node a = given(tensor({}, {2}));
  const Node b = given(tensor({}, {3}));
  const Node y = square(a * stop_gradient(b)) + a * b * b;
  const Nodes products = hvp(y, {a, b}, {ones_like(a), 10 * ones_like(b)});
  EXPECT_TRUE(gives(products[0], {18 + 60}));
  EXPECT_TRUE(gives(products[1], {6 + 40}));
  EXPECT_TRUE(gives(derivative(products[1], a), {20}));

  // The gradient of this op is x reversed and doubled in one place, which no function has.
  const Node x = given({1, 1});
  const auto rule = [](const GradientContext& c) {
    return Nodes{c.grad() * flip(c.input(0), 0) * given({1, 2})};
  };
  const Node skew = reduce_sum(custom(
      {x}, [](ComputeContext& c) { return c.input(0); }, rule));
  EXPECT_TRUE(gives(hessian(skew, {x})[0][0], {0, 1, 2, 0}));
  EXPECT_TRUE(gives(hvp(skew, {x}, {given({1, 10})})[0], {10, 2}));
}

TEST(Jvp, AnOpIsNotTakenForAProductByItsName) {
  struct Impostor final : Op {
    std::string name() const override { return "Multiply"; }
    TensorType infer_shape(const ShapeContext& c) const override { return c.type(0); }
    View compute(ComputeContext& c) const override { return c.map(3 * Expr(c.input(0))); }
    Nodes gradient(const GradientContext& c) const override {
      return {make_node(std::make_shared<Impostor>(), {c.grad(), c.input(1)})};
    }
  };
  const Node x = given({1, 2});
  const Node y = make_node(std::make_shared<Impostor>(), {x, given({5, 7})});
  EXPECT_TRUE(gives(jvp(y, {x}, {given({1, 10})}), {3, 30}));
}

TEST(Jvp, BadArgumentsAreErrors) {
  const Node x = given({1, 2});
  EXPECT_ERROR(jvp(x, {x}, {}), "jvp: 0 tangents were given for 1 xs, at derivatives_test.cpp:");
  EXPECT_ERROR(jvp(x, {x}, {given({1})}), "tangents[0] has the shape (1), but must have (2)");
  EXPECT_ERROR(jvp(x, {x}, {cast(x, DType::f64)}), "tangents[0] is f64, but must be f32");
  EXPECT_ERROR(hvp(x, {x}, {x}), "hvp: y must be a scalar");
  EXPECT_ERROR(jacobian(argmax(x), {x}), "jacobian: y is i64");
  EXPECT_ERROR(hessian(x, {argmax(x)}), "hessian: xs[0] is i64");
  const Node fed = placeholder("fed", {Dim::dynamic()});
  EXPECT_ERROR(evaluate(jvp(2 * fed, {fed}, {x}), {{fed, counting({3})}}),
               "tangents[0] has the shape (2), but must have (3)");
}

}  // namespace
}  // namespace weft
