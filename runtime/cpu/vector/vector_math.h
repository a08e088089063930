// Transcendental functions on whole vectors. Every element takes the same path, so a result never
// depends on its place in a tile.
#pragma once

#include <weft/runtime/cpu/approximations.h>
#include <weft/runtime/cpu/vector/simd.h>

#include <cmath>
#include <limits>

namespace weft::detail::cpu::WEFT_LEVEL::math {

template <class V, class Function>
inline V with_eigen(V x, const Function& function) {
  Eigen::Array<Lane<V>, kLanes<Lane<V>>, 1> array;
  store(array.data(), x);
  array = function(array);
  return load(array.data());
}

template <class V, class Function>
inline V with_libm(V x, const Function& function) {
  for (int lane = 0; lane < kLanes<Lane<V>>; ++lane) x[lane] = function(x[lane]);
  return x;
}

template <class V>
constexpr bool kIsSingle = std::is_same_v<Lane<V>, float>;

template <class V>
inline V infinity() {
  return splat(std::numeric_limits<Lane<V>>::infinity());
}

/// What approximations.h asks for.
struct SingleMath {
  using Value = Vec<float>;
  using Bits = Vec<uint32_t>;

  static Value constant(float value) { return splat(value); }
  static Value add(Value a, Value b) { return a + b; }
  static Value subtract(Value a, Value b) { return a - b; }
  static Value multiply(Value a, Value b) { return a * b; }
  static Value divide(Value a, Value b) { return a / b; }
  static Value multiply_add(Value a, Value b, Value c) { return WEFT_LEVEL::multiply_add(a, b, c); }
  static Value lesser(Value a, Value b) { return a < b ? a : b; }
  static Value greater(Value a, Value b) { return a > b ? a : b; }
  static Value where_less(Value a, Value b, Value x, Value y) { return a < b ? x : y; }
  static Value add_bits(Value a, Value b) {
    return reinterpret_cast<Value>(reinterpret_cast<Bits>(a) + reinterpret_cast<Bits>(b));
  }
  static Value shift_left(Value a, int bits) {
    return reinterpret_cast<Value>(reinterpret_cast<Bits>(a) << bits);
  }
};
constexpr SingleMath kSingleMath;

template <class V>
inline V exp(V x) {
  if constexpr (kIsSingle<V>) {
    return approximate::exp(kSingleMath, x);
  } else {
    // Eigen 3.4 clamps the argument, which leaves exp(-inf) above 0.
    const V y = with_eigen(x, [](const auto& a) { return a.exp(); });
    return x < -708.39641853226408 ? V{} : y;
  }
}

/// exp(x) for x <= 0, and NaN for NaN. In f32 it takes half the instructions of the general one.
template <class V>
inline V exp_of_nonpositive(V x) {
  if constexpr (kIsSingle<V>) {
    // Below this the exponent field is 0, and the result with it.
    x = at_least(x, splat(-88.0F));
    // Adding 1.5 * 2^23 leaves round(x / ln 2) in the low bits, here with the exponent's bias.
    constexpr float kRounder = 0x1.8p23F + 127;
    const V biased = multiply_add(x, splat(1.44269504F), splat(kRounder));
    const V r = multiply_add(biased - kRounder, splat(-0.693147181F), x);
    // The degree 5 polynomial with the least relative error on [-ln 2 / 2, ln 2 / 2] and p(0) = 1.
    const V squared = r * r;
    const V low = multiply_add(r, splat(0.999999707F), splat(1.0F));
    const V middle = multiply_add(r, splat(0.166676362F), splat(0.499991495F));
    const V high = multiply_add(r, splat(0.00829031475F), splat(0.0418979296F));
    const V p = multiply_add(multiply_add(high, squared, middle), squared, low);
    return p * reinterpret_cast<V>(reinterpret_cast<Vec<uint32_t>>(biased) << 23);
  } else {
    return exp(x);
  }
}

template <class V>
inline V sqrt(V x) {
  return with_libm(x, [](Lane<V> a) { return std::sqrt(a); });
}

template <class V>
inline V log(V x) {
  return with_eigen(x, [](const auto& a) { return a.log(); });
}

template <class V>
inline V expm1(V x) {
  const auto eigens = [](const auto& a) { return a.expm1(); };
  V y = with_eigen(x, eigens);
  // With AVX-512, Eigen 3.4 overflows in f32 from 88.4, not 88.7.
  if constexpr (kIsSingle<V> && kVectorBytes == 64) y = x > 88 ? exp(x) : y;
  return x < -64 ? splat(Lane<V>{-1}) : y;
}

template <class V>
inline V log1p(V x) {
  return with_eigen(x, [](const auto& a) { return a.log1p(); });
}

template <class V>
inline V sin(V x) {
  return with_eigen(x, [](const auto& a) { return a.sin(); });
}

template <class V>
inline V cos(V x) {
  return with_eigen(x, [](const auto& a) { return a.cos(); });
}

template <class V>
inline V tanh(V x) {
  if constexpr (kIsSingle<V>) {
    return approximate::tanh(kSingleMath, x);
  } else {
    return with_eigen(x, [](const auto& a) { return a.tanh(); });
  }
}

template <class V>
inline V erf(V x) {
  if constexpr (kIsSingle<V>) {
    return approximate::erf(kSingleMath, x);
  } else {
    return with_libm(x, [](double a) { return std::erf(a); });
  }
}

}  // namespace weft::detail::cpu::WEFT_LEVEL::math
