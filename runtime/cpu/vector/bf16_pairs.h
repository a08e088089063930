// Products of bf16 that stay two to a word, and are not widened.
#pragma once

#include <weft/runtime/cpu/vector/simd.h>

namespace weft::detail::cpu::WEFT_LEVEL {

/// Adds to each lane the products of the two bf16 that `a` and `b` have there.
inline Vec<float> add_pairs(Vec<float> a, Vec<float> b, Vec<float> sum) {
#if defined(__AVX512F__)
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#else
  // No faster than widening each factor once. It lets any processor test the packing of pairs.
  using Words = Vec<uint32_t>;
  const auto high = [](Vec<float> x) {
    return Vec<float>(reinterpret_cast<Words>(x) & 0xffff0000U);
  };
  const auto low = [](Vec<float> x) { return Vec<float>(reinterpret_cast<Words>(x) << 16); };
  return multiply_add(low(a), low(b), multiply_add(high(a), high(b), sum));
#endif
}

template <bool HasPairs, class V>
inline V add_product(V a, V b, V sum) {
  if constexpr (HasPairs) {
    return add_pairs(a, b, sum);
  } else {
    return multiply_add(a, b, sum);
  }
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
