// Copies between Eigen's matrices and tensors. weft.h leaves this header out: a program that
// includes it brings its own Eigen.
#pragma once

#include <weft/graph/error.h>
#include <weft/graph/tensor.h>

#include <Eigen/Core>

#include <string>

namespace weft {

namespace detail {
template <class Scalar>
using RowMajorArray = Eigen::Array<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
}

/// Of any dense matrix, array or expression, in either storage order. A type that can only be a
/// vector, such as `VectorXd`, gives one axis, and any other gives (rows, cols).
template <class Derived>
Tensor from_eigen(const Eigen::DenseBase<Derived>& matrix) {
  using Scalar = typename Derived::Scalar;
  const int64_t rows = matrix.rows();
  const int64_t cols = matrix.cols();
  Tensor tensor = Tensor::empty(
      Derived::IsVectorAtCompileTime ? Shape{rows * cols} : Shape{rows, cols}, dtype_of<Scalar>);
  Eigen::Map<detail::RowMajorArray<Scalar>>(tensor.data<Scalar>().data(), rows, cols) =
      matrix.derived().array();
  return tensor;
}

/// With the elements converted as `cast` would. A tensor of one axis becomes a column, unless
/// `Matrix` can only be a row. Throws if the shape does not fit the type.
template <class Matrix = Eigen::MatrixXd>
Matrix to_eigen(const Tensor& tensor) {
  using Scalar = typename Matrix::Scalar;
  const int rank = tensor.shape().rank();
  const bool is_row = rank == 1 && Matrix::RowsAtCompileTime == 1;
  const int64_t rows = rank == 0 || is_row ? 1 : tensor.size(0);
  const int64_t cols = rank == 2 || is_row ? tensor.size(-1) : 1;
  const auto fits = [](int64_t length, int fixed, int most) {
    return (fixed == Eigen::Dynamic || length == fixed) &&
           (most == Eigen::Dynamic || length <= most);
  };
  if (rank > 2 || !fits(rows, Matrix::RowsAtCompileTime, Matrix::MaxRowsAtCompileTime) ||
      !fits(cols, Matrix::ColsAtCompileTime, Matrix::MaxColsAtCompileTime)) {
    throw Error("to_eigen: the shape " + to_string(tensor.shape()) +
                " does not fit the matrix type");
  }
  const Tensor converted =
      tensor.dtype() == dtype_of<Scalar> ? tensor : tensor.astype(dtype_of<Scalar>);
  Matrix matrix;
  matrix.resize(rows, cols);
  matrix.array() =
      Eigen::Map<const detail::RowMajorArray<Scalar>>(converted.data<Scalar>().data(), rows, cols);
  return matrix;
}

}  // namespace weft
