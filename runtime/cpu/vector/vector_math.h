// Transcendental functions on whole vectors. Every element takes the same path, so a result never
// depends on its place in a tile.
#pragma once

#include <weft/runtime/cpu/vector/simd.h>

#include <unsupported/Eigen/SpecialFunctions>

#include <cmath>
#include <limits>
#include <numbers>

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

// For a function that grows like exp. With AVX-512, Eigen 3.4 overflows in f32 from 88.4, not 88.7.
template <class V, class Function>
inline V with_eigen_to_overflow(V x, const Function& function) {
  if constexpr (kIsSingle<V> && kVectorBytes == 64) {
    const V y = with_eigen(x > 88 ? x - 1 : x, function);
    return x > 88 ? y * std::numbers::e_v<float> : y;
  } else {
    return with_eigen(x, function);
  }
}

// Eigen 3.4 clamps the argument, which leaves exp(-inf) above 0.
template <class V>
inline V exp(V x) {
  constexpr Lane<V> kLowest = kIsSingle<V> ? -87.336544 : -708.39641853226408;
  const V y = with_eigen_to_overflow(x, [](const auto& a) { return a.exp(); });
  return x < kLowest ? V{} : y;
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
  const V y = with_eigen_to_overflow(x, [](const auto& a) { return a.expm1(); });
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
  return with_eigen(x, [](const auto& a) { return a.tanh(); });
}

template <class V>
inline V erf(V x) {
  if constexpr (kIsSingle<V>) {
    // Eigen's quotient of polynomials overshoots 1, and its numerator underflows before x does.
    const V y = with_eigen(x, [](const auto& a) { return a.erf(); });
    const V within = y > 1 ? splat(1.0F) : y < -1 ? splat(-1.0F) : y;
    return x * x < 0x1p-60F ? x * (2 * std::numbers::inv_sqrtpi_v<float>) : within;
  } else {
    return with_libm(x, [](double a) { return std::erf(a); });
  }
}

}  // namespace weft::detail::cpu::WEFT_LEVEL::math
