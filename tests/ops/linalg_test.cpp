#include <weft/testing.h>

#include "support/unrolled.h"

namespace weft {
namespace {

Node f64_matrix(const Shape& shape, const Values& values) {
  return given(tensor(shape, values, DType::f64));
}
Node flipped_over(const Node& a) { return swapaxes(a, -1, -2); }

testing::AssertionResult has_orthonormal_columns(const Node& q) {
  const Node product = matmul(flipped_over(q), q);
  return agree({product}, {zeros_like(product) + eye(dim(q, -1), DType::f64)}, 1e-13);
}

// These sizes reach Eigen's blocked code, and several pieces of a solve.
TEST(Linalg, FactorisesLargeBatches) {
  const Node a = given_f64({2, 70, 70}, 1);
  const Node positive = matmul(a, flipped_over(a)) + eye(70, DType::f64);
  const Node l = linalg::cholesky(positive);
  EXPECT_TRUE(agree({matmul(l, flipped_over(l)), triu(l, 1)}, {positive, zeros_like(l)}, 1e-12));
  const Node b = given_f64({70, 300}, 2);
  EXPECT_TRUE(agree({matmul(a, linalg::solve(a, b))}, {broadcast_shape(b, {2, 70, 300})}, 1e-10));

  const auto [values, vectors] = linalg::eigh(positive);
  EXPECT_TRUE(has_orthonormal_columns(vectors));
  EXPECT_TRUE(agree({matmul(positive, vectors), values},
                    {vectors * expand_dims(values, 1), sort(values)}, 1e-11));
  EXPECT_TRUE(agree({linalg::slogdet(positive).logabsdet}, {reduce_sum(log(values), -1)}, 1e-12));
}

// Both are the inverse, and this size takes several blocks in the gradient of `cholesky`.
TEST(Linalg, HasTheGradientOfALargeLogDeterminant) {
  const Node a = given_f64({300, 300}, 1);
  const Node positive = matmul(a, flipped_over(a)) + eye(300, DType::f64);
  const Node slope = derivative(2 * log(diagonal(linalg::cholesky(positive))), positive);
  const Tensors both = Executor().compile({}, {slope, linalg::inv(positive)})();
  EXPECT_TRUE(is_near(both[0], both[1], 1e-12));
}

TEST(Linalg, GivesOrthonormalFactorsOfAnyShapeAndRank) {
  const Node of_rank_2 = matmul(given_f64({9, 2}, 3), given_f64({2, 6}, 4));
  for (const Node& a :
       {given_f64({2, 60, 50}, 1), given_f64({5, 8}, 2), of_rank_2, zeros_like(of_rank_2)}) {
    const auto [q, r] = linalg::qr(a);
    const auto [u, s, vh] = linalg::svd(a);
    for (const Node& columns : {q, u, flipped_over(vh)})
      EXPECT_TRUE(has_orthonormal_columns(columns));
    EXPECT_TRUE(agree({matmul(q, r), triu(r), matmul(u * expand_dims(s, -2), vh), s},
                      {a, r, a, abs(sort(s, -1, {.descending = true}))}, 1e-13));
  }
}

TEST(Linalg, KeepsSingularValuesWhoseSquaresDoNotFit) {
  for (const double scale : {1.0, 1e200, 1e-200}) {
    const Node a = scale * f64_matrix({2, 2}, {0, 1e-12, 3, 0});
    EXPECT_TRUE(gives(linalg::svd(a).s / scale * f64_matrix({2}, {1, 1e12}), {3, 1}, 1e-14));
    EXPECT_TRUE(gives(abs(diagonal(linalg::qr(a).r)) / scale, {3, 1e-12}, 1e-14));
  }
}

TEST(Linalg, ReadsOnlyTheLowerTriangleAndGivesSymmetricGradients) {
  const Node a = f64_matrix({2, 2}, {4, kNan, 2, 10});
  EXPECT_TRUE(gives(linalg::cholesky(a), {2, 0, 1, 3}));
  EXPECT_TRUE(gives(linalg::eigh(a).values, {7 - std::sqrt(13), 7 + std::sqrt(13)}, 1e-14));
  for (const Node& y : {linalg::cholesky(a), linalg::eigh(a).vectors}) {
    const Tensor slope = evaluate(derivative(y, a));
    EXPECT_EQ(slope.data<double>()[1], slope.data<double>()[2]);
    EXPECT_GT(std::abs(slope.data<double>()[1]), 1e-3);
  }
}

TEST(Linalg, HasTheGradientOfAFunctionOfRepeatedValues) {
  const Node a = f64_matrix({2, 2}, {3, 0, 0, 3});
  EXPECT_TRUE(gives(derivative(square(linalg::eigh(a).values), a), {6, 0, 0, 6}, 1e-14));
  EXPECT_TRUE(gives(derivative(linalg::svd(a).s, a), {1, 0, 0, 1}, 1e-14));
  EXPECT_TRUE(gives(jvp(reduce_sum(linalg::svd(a).s), {a}, {ones_like(a)}), {2}, 1e-14));
}

TEST(Linalg, NamesTheMatrixThatHasNoFactorsAndChangesNoVariable) {
  const Node a = f64_matrix({3, 2, 2}, {1, 0, 0, 1, 0, 1, 2, 0, 1, 2, 2, 4});
  EXPECT_ERROR(evaluate(linalg::cholesky(a)),
               "cholesky: the matrix at batch index 1 is not positive definite");
  EXPECT_ERROR(evaluate(linalg::inv(a)), "inv: the matrix at batch index 2 is singular");
  EXPECT_ERROR(evaluate(linalg::solve_triangular(a, a)), "batch index 1 is singular");
  EXPECT_TRUE(gives(linalg::slogdet(a).sign, {1, -1, 0}));
  EXPECT_TRUE(gives(linalg::slogdet(a).logabsdet, {0, std::log(2), -kInf}, 1e-15));
  Executor executor;
  EXPECT_ERROR(executor.compile({}, {linalg::solve(a, a)}, {{a, a + 1}})(), "singular");
  EXPECT_TRUE(has_same_bits(executor.get(a), evaluate(a)));
}

TEST(Linalg, DoesNotFailForASideThatNoRowTakes) {
  const auto root_or_zero = [](const Nodes& row) {
    return cond(
        reduce_sum(row[0]) > 0, [&] { return Nodes{linalg::cholesky(row[0])}; },
        [&] { return Nodes{zeros_like(row[0])}; });
  };
  EXPECT_TRUE(gives(vmap(root_or_zero, {f64_matrix({2, 1, 1}, {-1, 9})})[0], {0, 3}));
}

TEST(Linalg, PassesNanOn) {
  for (const double bad : {kNan, kInf}) {
    const Node a = f64_matrix({2, 2}, {1, bad, bad, 1});
    for (const Node& y : {linalg::eigh(a).values, linalg::svd(a).s, linalg::qr(a).r})
      EXPECT_FALSE(evaluate(reduce_all(isfinite(y))).item<bool>());
  }
}

TEST(Linalg, TakesMatricesWithoutElements) {
  const Node none = given_f64({2, 0, 0}, 1);
  for (const Node& y : {linalg::cholesky(none), linalg::inv(none), linalg::eigh(none).values,
                        linalg::svd(given_f64({3, 0}, 1)).u, linalg::qr(given_f64({0, 3, 3}, 1)).q})
    EXPECT_EQ(evaluate(y).size(), 0);
  EXPECT_TRUE(gives(linalg::slogdet(none).sign, {1, 1}));
}

TEST(Linalg, FactorisesOnceForAValueAndItsJacobian) {
  const Node a = given_f64({5, 5}, 1);
  const Node b = given_f64({5}, 2);
  const Node x = linalg::solve(a, b);
  const std::string plan = Executor().compile({}, {x, jacobian(x, {b})[0]}).describe_plan();
  const std::string factorisation = "routine('" + name_of(a) + "'";
  EXPECT_NE(plan.find(factorisation), std::string::npos);
  EXPECT_EQ(plan.find(factorisation), plan.rfind(factorisation));
  EXPECT_TRUE(agree(jacobian(x, {b}), {linalg::inv(a)}, 1e-12));
}

TEST(Linalg, RefusesWhatIsNoSystem) {
  const Node a = given_f64({2, 3, 3}, 1);
  EXPECT_ERROR(linalg::cholesky(given_f64({2, 3}, 1)), "cholesky: the matrix (2, 3) is not square");
  EXPECT_ERROR(linalg::svd(given_f64({3}, 1)), "svd: (3) is not a matrix");
  EXPECT_ERROR(linalg::solve(a, given_f64({2}, 1)), "needs a right side of 3 rows, not 2");
  EXPECT_ERROR(linalg::solve(a, given_f64({3, 3, 1}, 1)), "do not broadcast");
  EXPECT_ERROR(linalg::solve(a, given({1, 2, 3})), "cast");
  EXPECT_ERROR(linalg::inv(eye(2, DType::i64)), "i64");
}

}  // namespace
}  // namespace weft
