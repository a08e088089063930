#pragma once

#include <cstdint>

// The x86 extensions that the vector loops may be built for, as X(bit, name, compiler's macro).
#define WEFT_X86_FEATURES(X)     \
  X(0, "sse4.2", __SSE4_2__)     \
  X(1, "avx", __AVX__)           \
  X(2, "avx2", __AVX2__)         \
  X(3, "fma", __FMA__)           \
  X(4, "bmi2", __BMI2__)         \
  X(5, "avx512f", __AVX512F__)   \
  X(6, "avx512bw", __AVX512BW__) \
  X(7, "avx512dq", __AVX512DQ__) \
  X(8, "avx512vl", __AVX512VL__) \
  X(9, "avx512vbmi", __AVX512VBMI__)

namespace weft::detail::cpu {

/// Those that they were built for. Data and not a function, so reading it is safe on any processor.
extern const uint32_t kRequiredFeatures;

/// Throws if this processor lacks one of them.
void require_capable_processor();

}  // namespace weft::detail::cpu
