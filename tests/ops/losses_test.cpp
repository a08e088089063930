// Values and derivatives at ordinary points are in the op table.
#include <cmath>

#include "support/helpers.h"

namespace weft {
namespace {

TEST(Losses, BinaryCrossEntropyIsSmoothAtLogitZero) {
  const Node x = given({0});
  const Node loss = binary_cross_entropy_with_logits(x, given({0}));
  EXPECT_TRUE(gives(loss, {std::log(2)}, 1e-7));
  EXPECT_TRUE(gives(derivative(loss, x), {0.5}));
  EXPECT_TRUE(gives(derivative(loss, x, 2), {0.25}));
}

TEST(Losses, LargeLogitsLoseNothing) {
  const Node x = given({1000, -1000, kInf, -kInf});
  const Node losses =
      binary_cross_entropy_with_logits(x, given({0, 1, 1, 0}), {.reduction = LossReduction::none});
  EXPECT_TRUE(gives(losses, {1000, 1000, 0, 0}));
  EXPECT_TRUE(gives(derivative(losses, x), {1, -1, 0, 0}));
  const Node tiny = binary_cross_entropy_with_logits(given({30}), given({1}));
  EXPECT_TRUE(gives(tiny * std::exp(30), {1}, 1e-6));
}

TEST(Losses, ProbabilitiesMayReachTheirBoundsButNotPassThem) {
  const Node p = given({0, 1, 0, 1});
  const Node losses =
      binary_cross_entropy(p, given({0, 1, 1, 0}), {.reduction = LossReduction::none});
  EXPECT_TRUE(gives(losses, {0, 0, 100, 100}));
  EXPECT_TRUE(gives(derivative(losses, p), {0, 0, -1e12, 1e12}, 1e-7));
  EXPECT_TRUE(gives(binary_cross_entropy(given({kNan}), given({1})), {kNan}));
  const Node outside = given({0.5, 0.5, 1.5, 0.5});
  EXPECT_ERROR(evaluate(binary_cross_entropy(outside, p)),
               "binary_cross_entropy: element 2 of the probabilities is outside [0, 1]");
  EXPECT_ERROR(evaluate(derivative(binary_cross_entropy(p, -outside), p)),
               "element 0 of the target is outside [0, 1]");
}

TEST(Losses, KinksAndExactFits) {
  const Node x = given({0, 1, -3});
  const Node huber = huber_loss(x, zeros_like(x), {.reduction = LossReduction::sum});
  EXPECT_TRUE(gives(derivative(huber, x), {0, 1, -1}));
  EXPECT_TRUE(gives(derivative(huber, x, 2), {1, 1, 0}));
  EXPECT_TRUE(gives(derivative(l1_loss(x, zeros_like(x), {LossReduction::sum}), x), {0, 1, -1}));
}

TEST(Losses, HalfTypesAreNarrowedLast) {
  Values errors(100);
  errors[0] = 300;
  const Node x = given(errors, DType::f16);
  EXPECT_TRUE(is_near(evaluate(mse_loss(x, zeros_like(x))), tensor({}, {900}, DType::f16)));
}

TEST(Losses, ATargetIsNeverBroadcast) {
  const Node column = given(Tensor::zeros({3, 1}));
  const Node row = given(Tensor::zeros({3}));
  const char* message = "the target has the shape (3), but must have (3, 1), at losses_test.cpp:";
  EXPECT_ERROR(mse_loss(column, row), message);
  EXPECT_ERROR(l1_loss(column, row), message);
  EXPECT_ERROR(huber_loss(column, row), message);
  EXPECT_ERROR(binary_cross_entropy(column, row), message);
  EXPECT_ERROR(binary_cross_entropy_with_logits(column, row), message);
  const Node fed = placeholder("fed", {Dim::dynamic()});
  EXPECT_ERROR(evaluate(mse_loss(row, fed), {{fed, vector_of({1})}}),
               "mse_loss: the target has the shape (1), but must have (3)");
}

TEST(Losses, BadArgumentsAreErrors) {
  const Node x = given({0, 1});
  const Node labels = cast(x, DType::i64);
  EXPECT_ERROR(mse_loss(x, labels), "cast");
  EXPECT_ERROR(l1_loss(labels, labels), "i64");
  EXPECT_ERROR(huber_loss(x, x, {.delta = 0}), "huber_loss: delta must be positive, not 0");
  EXPECT_ERROR(binary_cross_entropy(x, x, {.weight = given(counting({2, 1}))}),
               "(2, 1) does not broadcast to (2)");
}

}  // namespace
}  // namespace weft
