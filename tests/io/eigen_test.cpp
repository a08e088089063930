#include <weft/eigen.h>

#include "support/helpers.h"

namespace weft {
namespace {

template <class Matrix>
void expect_round_trip() {
  Matrix matrix(2, 3);
  matrix << 0, 1, 2, 3, 4, 5;
  EXPECT_TRUE(
      has_same_bits(from_eigen(matrix), counting({2, 3}, dtype_of<typename Matrix::Scalar>)));
  EXPECT_EQ(to_eigen<Matrix>(counting({2, 3})).matrix(), matrix.matrix());
}

TEST(EigenMatrices, KeepTheirRowsInEitherStorageOrder) {
  expect_round_trip<Eigen::MatrixXd>();
  expect_round_trip<Eigen::Matrix<float, 2, 3, Eigen::RowMajor>>();
  expect_round_trip<Eigen::ArrayXXi>();
}

TEST(EigenMatrices, MayBeVectorsAndExpressions) {
  const Eigen::MatrixXd matrix = to_eigen(counting({2, 3}));
  EXPECT_TRUE(has_same_bits(from_eigen(matrix.col(1)), vector_of({1, 4}, DType::f64)));
  EXPECT_TRUE(has_same_bits(from_eigen(matrix.rightCols(2).transpose()),
                            tensor({2, 2}, {1, 4, 2, 5}, DType::f64)));
  EXPECT_EQ(to_eigen<Eigen::RowVector2d>(vector_of({1, 2})), Eigen::RowVector2d(1, 2));
  EXPECT_EQ(to_eigen(vector_of({1, 2})).rows(), 2);
  EXPECT_ERROR(to_eigen<Eigen::RowVector2d>(vector_of({1, 2, 3})), "the shape (3) does not fit");
  EXPECT_ERROR(to_eigen(counting({1, 2, 3})), "does not fit");
}

}  // namespace
}  // namespace weft
