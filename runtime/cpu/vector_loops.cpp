#include <weft/runtime/cpu/vector_loops.h>

namespace weft::detail::cpu {

namespace baseline {
extern const VectorLoops kLoops;
}
namespace avx2 {
extern const VectorLoops kLoops;
}
namespace avx512 {
extern const VectorLoops kLoops;
}

const VectorLoops& vector_loops() {
#ifdef WEFT_HAS_ALL_LEVELS
  static const VectorLoops& best = best_of(baseline::kLoops, avx2::kLoops, avx512::kLoops);
#else
  static const VectorLoops& best = best_of(baseline::kLoops);
#endif
  return best;
}

}  // namespace weft::detail::cpu
