// Dense linear algebra on the last two axes. Any axes before them are a batch. All of it is
// computed in f64, and the results have the dtype of the input.
#pragma once

#include <weft/graph/node.h>

namespace weft::linalg {

/// The lower triangular `l` with `a = l l'`. It reads only the lower triangle, and its gradient is
/// symmetric. A matrix that is not positive definite fails the step.
Node cholesky(const Operand& a);

/// The `x` with `a x = b`. `b` is one vector, or matrices whose batch broadcasts against that of
/// `a`. A pivot that is exactly 0 fails the step.
Node solve(const Operand& a, const Node& b);

struct TriangularOptions {
  bool lower = true;  ///< Which triangle of `a` is read.
};

/// The same for a triangular `a`.
Node solve_triangular(const Operand& a, const Node& b, const TriangularOptions& options = {});

Node inv(const Operand& a);

/// The determinant is `sign * exp(logabsdet)`. For a singular matrix they are 0 and -inf.
struct SlogdetResult {
  Node sign;
  Node logabsdet;
};
SlogdetResult slogdet(const Operand& a);

/// For an (m, n) matrix and k = min(m, n): `q` is (m, k), with orthonormal columns, and `r` is
/// (k, n) and upper triangular.
struct QrResult {
  Node q;
  Node r;
};
QrResult qr(const Operand& a);

/// The eigenvalues of a symmetric matrix, rising, and a column of `vectors` for each.
struct EighResult {
  Node values;
  Node vectors;
};
/// It reads only the lower triangle, and its gradient is symmetric.
EighResult eigh(const Operand& a);

/// `a = u diag(s) vh`, where `u` is (m, k), `vh` is (k, n), and `s` falls.
struct SvdResult {
  Node u;
  Node s;
  Node vh;
};
SvdResult svd(const Operand& a);

}  // namespace weft::linalg
