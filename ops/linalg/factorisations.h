// The routines behind weft::linalg. The comments list settings; operands; outputs.
#pragma once

#include <weft/graph/routine.h>

namespace weft::detail::factorisations {

/// n; a; l, or zeros if there is none.
void cholesky(const RoutineTask& task);

/// Each piece of a triangular solve has so many of the columns of b.
constexpr int64_t kColumnsPerPiece = 128;
/// n, the columns of b, whether a is lower; a, b; x.
void solve_triangular(const RoutineTask& task);

/// n; a; l, u, for each row of l u its row in a, the inverse of that order, and its sign.
void lu(const RoutineTask& task);

/// m, n; a; q, r.
void qr(const RoutineTask& task);

/// n; a; values, vectors.
void eigh(const RoutineTask& task);

/// m, n, where m >= n; a; u, s, v.
void svd(const RoutineTask& task);

}  // namespace weft::detail::factorisations
