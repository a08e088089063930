// Floats as a significand and a power of two. Scaling by a power of two is exact.
#pragma once

#include <weft/runtime/cpu/vector/simd.h>

#include <bit>
#include <limits>

namespace weft::detail::cpu::WEFT_LEVEL::math {

template <class T>
struct FloatLayout {
  using Bits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

  static constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  static constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Bits kExponentMask = Bits{2 * kBias + 1} << kFractionBits;
  static constexpr Bits kBitsOfOne = Bits{kBias} << kFractionBits;
};

template <class V>
inline auto bits_of(V x) {
  return reinterpret_cast<Vec<typename FloatLayout<Lane<V>>::Bits>>(x);
}

template <class V>
inline V magnitude(V x) {
  return reinterpret_cast<V>(bits_of(x) & ~bits_of(-V{}));
}

template <class V>
inline auto is_finite(V x) {
  return magnitude(x) <= std::numeric_limits<Lane<V>>::max();
}

template <class V>
inline auto is_normal(V x) {
  return is_finite(x) & (magnitude(x) >= std::numeric_limits<Lane<V>>::min());
}

/// Of magnitude in [1, 2). Zero, infinity and NaN are their own significand, with exponent 0.
template <class V>
inline V significand(V x) {
  using Layout = FloatLayout<Lane<V>>;
  const auto bits = (bits_of(x) & ~Layout::kExponentMask) | Layout::kBitsOfOne;
  return is_normal(x) ? reinterpret_cast<V>(bits) : x;
}

template <class V>
inline V exponent(V x) {
  using Layout = FloatLayout<Lane<V>>;
  const auto biased = (bits_of(x) & Layout::kExponentMask) >> Layout::kFractionBits;
  return is_normal(x) ? __builtin_convertvector(biased - Layout::kBias, V) : V{};
}

/// The power of two at or below |x|, or the nearest one that is normal and has a normal inverse.
template <class V>
inline V unit_for(V x) {
  const V least = splat(std::numeric_limits<Lane<V>>::min());
  const V power = reinterpret_cast<V>(bits_of(x) & FloatLayout<Lane<V>>::kExponentMask);
  return power < least ? least : power > 1 / least ? 1 / least : power;
}

/// `x * 2^power`, in three factors: together they take any float beyond either end of the range.
template <class T>
inline T ldexp(T x, T power) {
  using Layout = FloatLayout<T>;
  constexpr T kMost = 3 * (Layout::kBias - 1);
  const auto whole = static_cast<int32_t>(power > kMost ? kMost : power > -kMost ? power : -kMost);
  const auto two_to = [](typename Layout::Bits part) {
    return std::bit_cast<T>((part + Layout::kBias) << Layout::kFractionBits);
  };
  const int32_t first = whole / 3;
  const int32_t second = (whole - first) / 2;
  return x * two_to(first) * two_to(second) * two_to(whole - first - second);
}

}  // namespace weft::detail::cpu::WEFT_LEVEL::math
