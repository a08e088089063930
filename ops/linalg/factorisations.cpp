// This file is compiled once for each level of processor, into the namespace WEFT_LEVEL.
#define EIGEN_DONT_PARALLELIZE

#include <weft/ops/linalg/factorisations.h>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>

#include <algorithm>
#include <limits>

namespace weft::detail::WEFT_LEVEL {
namespace {

using Matrix = Eigen::MatrixXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Input = Eigen::Map<const RowMajor>;
using Output = Eigen::Map<RowMajor>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Either sign would do. This one does not jump when the matrix changes a little.
bool points_backwards(const Output& vectors, int64_t column) {
  Eigen::Index largest = 0;
  vectors.col(column).cwiseAbs().maxCoeff(&largest);
  return vectors(largest, column) < 0;
}

struct ThinQr {
  explicit ThinQr(const Matrix& a) {
    const Eigen::HouseholderQR<Matrix> householder(a);
    const Eigen::Index k = std::min(a.rows(), a.cols());
    q.setIdentity(a.rows(), k);
    q.applyOnTheLeft(householder.householderQ());
    r = householder.matrixQR().topRows(k).triangularView<Eigen::Upper>();
  }

  Matrix q;
  Matrix r;
};

// A power of two near the largest magnitude. Divided by it, no square overflows or underflows.
double scale_of(const Input& a) {
  const double largest = a.cwiseAbs().maxCoeff();
  return largest > 0 && std::isfinite(largest) ? std::ldexp(1.0, std::ilogb(largest)) : 1;
}

void cholesky(const RoutineTask& task) {
  const int64_t n = task.settings[0];
  const Eigen::LLT<Matrix> factor(Input(task.operand(0), n, n));
  Output l(task.output(0), n, n);
  l = factor.matrixL();
  if (factor.info() != Eigen::Success) l.setZero();
}

void solve_triangular(const RoutineTask& task) {
  const int64_t n = task.settings[0];
  const int64_t columns = task.settings[1];
  const int64_t first = task.piece * Factorisations::kColumnsPerPiece;
  const int64_t width = std::min(Factorisations::kColumnsPerPiece, columns - first);
  const Input a(task.operand(0), n, n);
  RowMajor x = Input(task.operand(1), n, columns).middleCols(first, width);
  if (task.settings[2] != 0) {
    a.triangularView<Eigen::Lower>().solveInPlace(x);
  } else {
    a.triangularView<Eigen::Upper>().solveInPlace(x);
  }
  Output(task.output(0), n, columns).middleCols(first, width) = x;
}

void lu(const RoutineTask& task) {
  const int64_t n = task.settings[0];
  *task.output(4) = 1;
  if (n == 0) return;
  const Eigen::PartialPivLU<Matrix> factors(Input(task.operand(0), n, n));
  Output(task.output(0), n, n) = factors.matrixLU().triangularView<Eigen::UnitLower>();
  Output(task.output(1), n, n) = factors.matrixLU().triangularView<Eigen::Upper>();
  for (int64_t row = 0; row < n; ++row) {
    const int64_t place = factors.permutationP().indices()[row];
    task.output<int64_t>(2)[place] = row;
    task.output<int64_t>(3)[row] = place;
  }
  *task.output(4) = static_cast<double>(factors.permutationP().determinant());
}

void qr(const RoutineTask& task) {
  const int64_t m = task.settings[0];
  const int64_t n = task.settings[1];
  const Input a(task.operand(0), m, n);
  const double scale = scale_of(a);
  const ThinQr factors(a / scale);
  Output(task.output(0), m, std::min(m, n)) = factors.q;
  Output(task.output(1), std::min(m, n), n) = factors.r * scale;
}

void eigh(const RoutineTask& task) {
  const int64_t n = task.settings[0];
  const Matrix a = Input(task.operand(0), n, n).triangularView<Eigen::Lower>();
  Output values(task.output(0), n, 1);
  Output vectors(task.output(1), n, n);
  values.setConstant(kNan);
  vectors.setConstant(kNan);
  if (!a.allFinite()) return;
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(a);
  if (solver.info() != Eigen::Success) return;
  values = solver.eigenvalues();
  vectors = solver.eigenvectors();
  for (int64_t column = 0; column < n; ++column) {
    if (points_backwards(vectors, column)) vectors.col(column) *= -1;
  }
}

// Jacobi's method is exact but slow, so the eigenvectors of a' a first make the matrix nearly
// diagonal. Eigen's BDCSVD would take longer to compile than all the rest of this file.
void svd(const RoutineTask& task) {
  const int64_t m = task.settings[0];
  const int64_t n = task.settings[1];
  const Input given(task.operand(0), m, n);
  Output u(task.output(0), m, n);
  Output s(task.output(1), n, 1);
  Output v(task.output(2), n, n);
  for (Output* output : {&u, &s, &v}) output->setConstant(kNan);
  if (!given.allFinite()) return;

  const double scale = scale_of(given);
  const Matrix a = given / scale;
  const Matrix transposed = a.transpose();
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(Matrix(transposed * a));
  if (solver.info() != Eigen::Success) return;
  const Matrix rough = solver.eigenvectors().rowwise().reverse();
  const ThinQr turned(Matrix(a * rough));
  const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> jacobi(
      turned.r, Eigen::ComputeFullU | Eigen::ComputeFullV);
  u = Matrix(turned.q * jacobi.matrixU());
  s = jacobi.singularValues() * scale;
  v = Matrix(rough * jacobi.matrixV());
  for (int64_t column = 0; column < n; ++column) {
    if (!points_backwards(v, column)) continue;
    u.col(column) *= -1;
    v.col(column) *= -1;
  }
}

}  // namespace

extern constinit const Factorisations kFactorisations{
    WEFT_FEATURES_OF_THIS_FILE, cholesky, solve_triangular, lu, qr, eigh, svd};

}  // namespace weft::detail::WEFT_LEVEL
