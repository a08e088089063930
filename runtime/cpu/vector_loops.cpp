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

Gemm best_gemm(DType left, DType right) {
  const bool takes_pairs = left == DType::bf16 && right == DType::bf16 && prefers_bf16_pairs();
  return takes_pairs ? vector_loops().gemm_of_pairs() : vector_loops().gemm(left, right);
}

bool prefers_bf16_pairs() {
  const std::optional<bool> wish = switch_in_environment("WEFT_BF16_PAIRS");
#if defined(__x86_64__)
  // On Intel's processors the instruction is slower than two multiply-adds.
  if ((vector_loops().needs & kAvx512Features) == kAvx512Features)
    return __builtin_cpu_supports("avx512bf16") && wish.value_or(__builtin_cpu_is("amd"));
#endif
  return wish.value_or(false);
}

}  // namespace weft::detail::cpu
