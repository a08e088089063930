#include <weft/autodiff/forward.h>

#include <cmath>

#include "support/helpers.h"

namespace weft {
namespace {

TEST(Gradients, UnrelatedNodesGetZerosAndBadArgumentsErrors) {
  const Node x = given({1, 2});
  const Node other = given({3, 4, 5});
  EXPECT_TRUE(gives(derivative(x, other), {0, 0, 0}));
  EXPECT_TRUE(gives(derivative(stop_gradient(x) * x, x), {1, 2}));
  EXPECT_ERROR(gradients(reduce_sum(x), {given({1}, DType::i32)}), "xs[0] is i32");
  EXPECT_ERROR(gradients(x, {x}), "use vjp");
  EXPECT_ERROR(gradients(argmax(x), {x}), "y is i64");
  EXPECT_ERROR(vjp(x, {x}, other), "the cotangent has the shape (3), but must have (2)");
  EXPECT_TRUE(gives(vjp(x * x, {x}, given({10, 100}))[0], {20, 400}));
}

TEST(Gradients, AnyNodeCanBeAskedFor) {
  const Node x = given({1, 2});
  const Node hidden = 3 * x;
  const Node y = reduce_sum(hidden * hidden);
  const Nodes grads = gradients(y, {hidden, x, y});
  EXPECT_TRUE(gives(grads[0], {6, 12}));
  EXPECT_TRUE(gives(grads[1], {18, 36}));
  EXPECT_TRUE(gives(grads[2], {1}));
}

TEST(Gradients, AdjointPairsAreEachOthersGradients) {
  const Node x = placeholder("x", {2, 3});
  const Node indices = placeholder("indices", {4}, DType::i64);
  const auto names = [&](const Node& y) {
    const Node cotangent = placeholder("cotangent", y.shape());
    const Node back = vjp(y, {x}, cotangent)[0];
    return y.op().name() + " " + back.op().name() + " " + vjp(back, {cotangent}, x)[0].op().name();
  };
  EXPECT_THAT(names(reduce_sum(x, 1)), testing::StartsWith("ReduceSum BroadcastShape"));
  EXPECT_EQ(names(broadcast_shape(x, {2, 5, 3}, {1})), "BroadcastShape ReduceSum BroadcastShape");
  EXPECT_EQ(names(reshape(x, {-1})), "Reshape ReshapeGradient Reshape");
  EXPECT_EQ(names(slice(x, 1, 0, 2)), "Slice Pad Slice");
  EXPECT_EQ(names(gather(x, indices)), "Gather ScatterAdd Gather");
}

TEST(Gradients, BroadcastsThatOnlyTheFeedsRevealAreUndone) {
  const Node a = placeholder("a", {Dim::dynamic(1, 4)});
  const Node b = placeholder("b", {Dim::dynamic(1, 4)});
  const Function f = Executor().compile({a, b}, {derivative(a * b, a)});
  EXPECT_TRUE(is_near(f({vector_of({1}), vector_of({2, 3})})[0], vector_of({5})));
  EXPECT_TRUE(is_near(f({vector_of({1, 1}), vector_of({2, 3})})[0], vector_of({2, 3})));
}

TEST(Gradients, TiesShare) {
  const Node x = given({1, 2, 2, 2});
  EXPECT_TRUE(gives(derivative(reduce_max(x), x), {0, 1. / 3, 1. / 3, 1. / 3}, 1e-7));
  EXPECT_TRUE(gives(derivative(maximum(x, 2), x), {0, 0.5, 0.5, 0.5}));
}

TEST(Gradients, ProductsWithZeros) {
  const Node one_zero = given({2, 0, 3, 4});
  EXPECT_TRUE(gives(derivative(reduce_prod(one_zero), one_zero), {0, 24, 0, 0}));
  const Node two_zeros = given({0, 0, 3});
  const Node first = derivative(reduce_prod(two_zeros), two_zeros);
  EXPECT_TRUE(gives(first, {0, 0, 0}));
  EXPECT_TRUE(gives(derivative(slice(first, 0, 0, 1), two_zeros), {0, 3, 0}));
}

TEST(Gradients, ABranchNotTakenPoisonsNoOrder) {
  const Node x = given({-1, 0});
  for (const Node& branch :
       {sqrt(x), sqrt(sqrt(x)), log(x), 1 / x, pow(x, 0.5), x * log(x), rsqrt(x)}) {
    for (int order = 1; order <= 3; ++order) {
      EXPECT_TRUE(gives(derivative(where(x > 0, branch, 0), x, order), {0, 0}))
          << "order " << order;
    }
  }
}

TEST(Gradients, HigherOrdersAreRightAtExactZeros) {
  const Node x = given({0});
  EXPECT_TRUE(gives(derivative(square(sin(x)), x, 2), {2}));
  EXPECT_TRUE(gives(derivative(pow(sin(x), 2), x, 4), {-8}));
  const Values expected{0, 0, 0, 24, 0};
  for (int order = 1; order <= 5; ++order) {
    EXPECT_TRUE(gives(derivative(pow(x, 4), x, order), {expected[order - 1]}));
    EXPECT_TRUE(gives(derivative(pow(x, given({4})), x, order), {expected[order - 1]}));
  }
  const Node b = given({1});
  EXPECT_TRUE(gives(derivative(pow(x, b), b), {0}));
}

TEST(Gradients, KinksHaveDerivativeZero) {
  const Node x = given({0, 0});
  EXPECT_TRUE(gives(derivative(relu(x), x), {0, 0}));
  EXPECT_TRUE(gives(derivative(abs(x), x), {0, 0}));
  EXPECT_TRUE(gives(derivative(clip(x, 0, 1), x), {0, 0}));
  EXPECT_TRUE(gives(derivative(reduce_norm(x), x), {0, 0}));
  EXPECT_TRUE(gives(derivative(square(reduce_norm(x)), x, 2), {0, 0}));
  const Node equal = given({0.1, 0.1, 0.1});
  EXPECT_TRUE(gives(derivative(reduce_std(equal), equal), {0, 0, 0}));
}

TEST(Gradients, LargeInputsLoseNothing) {
  const Node x = given({100});
  EXPECT_TRUE(gives(softplus(x), {100}));
  EXPECT_TRUE(gives(derivative(softplus(x), x), {1}));
  const Node big = given({1e10, 1e10});
  EXPECT_TRUE(gives(derivative(reduce_logsumexp(big), big), {0.5, 0.5}));
}

TEST(Gradients, ContributionsAddUp) {
  const Node x = given({1, 2});
  EXPECT_TRUE(gives(derivative(gather(x, given({0, 0}, DType::i64)), x), {2, 0}));
  const Node w = given(counting({2, 2}));
  Node total = full({2}, 0);
  for (double uses = 1; uses <= 10; ++uses) {
    total += matmul(x * uses, w);
    const double sum = uses * (uses + 1) / 2;
    EXPECT_TRUE(gives(derivative(total, w), {sum, sum, 2 * sum, 2 * sum}));
  }
}

TEST(Gradients, CrossEntropyIsRightAtSecondOrderAndWhenAllIsIgnored) {
  const Node logits = given({0.5, 0.5});
  const Node first = derivative(cross_entropy(logits, given(tensor({}, {0}, DType::i64))), logits);
  EXPECT_TRUE(gives(derivative(slice(first, 0, 0, 1), logits), {0.25, -0.25}));
  EXPECT_TRUE(gives(derivative(slice(first, 0, 1, 2), logits), {-0.25, 0.25}));
  const Node ignored = cross_entropy(logits, given(tensor({}, {-100}, DType::i64)));
  EXPECT_TRUE(gives(ignored, {0}));
  EXPECT_TRUE(gives(derivative(ignored, logits), {0, 0}));
}

TEST(Gradients, ThoseOfAHalfTypeAddUpInF32) {
  for (const auto& [dtype, uses] : {std::pair(DType::bf16, 1024), std::pair(DType::f16, 2560)}) {
    const Node x = variable("x", Tensor::zeros({}, dtype));
    Node y = x;
    for (int use = 1; use < uses; ++use) y += x;
    const Node gradient = gradients(y, {x})[0];
    EXPECT_EQ(gradient.dtype(), dtype);
    EXPECT_EQ(evaluate(gradient).item<double>(), uses);
    EXPECT_EQ(evaluate(jvp(y, {x}, {ones_like(x)})).item<double>(), uses);
  }
}

TEST(Gradients, TheWalkStopsAtTheOldestOfXs) {
  const auto walked_after = [](int rounds) {
    const Node w = given({1, 2});
    Node h = given({3, 4});
    const auto energy = [&](const Node& at) { return reduce_sum(square(tanh(at * w))); };
    for (int round = 0; round < rounds; ++round) h = h - 0.1 * gradients(energy(h), {h})[0];
    const Node nudge = given({0, 0});
    return std::vector{detail::Backward({energy(h)}, {h}).node_count(),
                       detail::Backward({energy(h + nudge)}, {nudge}).node_count(),
                       detail::forward_passes({energy(h)}, {h}, {}).node_count()};
  };
  EXPECT_EQ(walked_after(50), walked_after(1));
}

}  // namespace
}  // namespace weft
