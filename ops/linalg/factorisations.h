#pragma once

#include <weft/graph/processor.h>
#include <weft/graph/routine.h>

namespace weft::detail {

/// The routines behind weft::linalg, as they were compiled for one level of processor. The comments
/// list settings; operands; outputs.
struct Factorisations {
  using Function = void (*)(const RoutineTask& task);

  /// Each piece of a triangular solve has so many of the columns of b.
  static constexpr int64_t kColumnsPerPiece = 128;

  Features needs;
  /// n; a; l, or zeros if there is none.
  Function cholesky;
  /// n, the columns of b, whether a is lower; a, b; x.
  Function solve_triangular;
  /// n; a; l, u, for each row of l u its row in a, the inverse of that order, and its sign.
  Function lu;
  /// m, n; a; q, r.
  Function qr;
  /// n; a; values, vectors.
  Function eigh;
  /// m, n, where m >= n; a; u, s, v.
  Function svd;
};

namespace baseline {
extern const Factorisations kFactorisations;
}
namespace avx2 {
extern const Factorisations kFactorisations;
}

/// The best for this processor.
inline const Factorisations& factorisations() {
#ifdef WEFT_HAS_ALL_LEVELS
  static const Factorisations& best = best_of(baseline::kFactorisations, avx2::kFactorisations);
#else
  static const Factorisations& best = best_of(baseline::kFactorisations);
#endif
  return best;
}

}  // namespace weft::detail
