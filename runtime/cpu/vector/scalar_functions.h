// The CPU's version of each ScalarFn, under the same name. Booleans arrive as bytes.
#pragma once

#include <weft/runtime/cpu/vector/float_parts.h>
#include <weft/runtime/cpu/vector/vector_math.h>

#include <cmath>
#include <type_traits>

namespace weft::detail::cpu::WEFT_LEVEL::scalar {

/// Unsigned for integers, whose arithmetic is to wrap around.
template <class T>
constexpr auto wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(value);
  } else {
    return value;
  }
}

template <class T>
constexpr bool is_negative(T value) {
  if constexpr (std::is_signed_v<T>) return value < 0;
  return false;
}

constexpr auto negate = []<class T>(T a) { return static_cast<T>(-wrapping(a)); };
constexpr auto add = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); };
constexpr auto subtract = []<class T>(T a, T b) {
  return static_cast<T>(wrapping(a) - wrapping(b));
};
constexpr auto multiply = []<class T>(T a, T b) {
  return static_cast<T>(wrapping(a) * wrapping(b));
};

constexpr auto abs = []<class T>(T a) -> T {
  if constexpr (std::is_floating_point_v<T>) return std::fabs(a);
  return is_negative(a) ? negate(a) : a;
};

// Adding 0 keeps NaN, and turns -0 into 0.
constexpr auto sign = []<class T>(T a) -> T { return a > 0 ? 1 : is_negative(a) ? T(-1) : a + 0; };

constexpr auto remainder = []<class T>(T a, T b) -> T {
  T rest = 0;
  if constexpr (std::is_floating_point_v<T>) {
    rest = std::fmod(a, b);
    if (rest == 0) return std::copysign(T{0}, b);
  } else if (b != 0 && !(is_negative(b) && b == T(-1))) {
    rest = a % b;
  }
  return rest != 0 && is_negative(rest) != is_negative(b) ? rest + b : rest;
};

constexpr auto divide = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) return 0;
    if (is_negative(b) && b == T(-1)) return negate(a);
    return a / b - (a % b != 0 && is_negative(a) != is_negative(b) ? 1 : 0);
  } else {
    return a / b;
  }
};

constexpr auto floor = [](auto a) { return std::floor(a); };
constexpr auto sqrt = [](auto a) { return std::sqrt(a); };
constexpr auto pow = [](auto a, auto b) { return std::pow(a, b); };
constexpr auto ldexp = [](auto a, auto b) { return math::ldexp(a, b); };
constexpr auto minimum = [](auto a, auto b) { return a != a ? a : a < b ? a : b; };
constexpr auto maximum = [](auto a, auto b) { return a != a ? a : a > b ? a : b; };
constexpr auto chain = []<class T>(T a, T b) { return a == 0 ? T{0} : a * b; };
constexpr auto absorb = []<class T>(T a, T b) { return b == 0 ? T{0} : chain(a, b); };
constexpr auto equal = [](auto a, auto b) -> uint8_t { return a == b; };
constexpr auto not_equal = [](auto a, auto b) -> uint8_t { return a != b; };
constexpr auto less = [](auto a, auto b) -> uint8_t { return a < b; };
constexpr auto less_equal = [](auto a, auto b) -> uint8_t { return a <= b; };
constexpr auto select = [](uint8_t condition, auto a, auto b) { return condition != 0 ? a : b; };

constexpr auto round = [](auto a) { return std::nearbyint(a); };

// These come from C's library, one element at a time. In f64 they leave f32 half an ulp off.
constexpr auto tan = []<class T>(T a) -> T { return std::tan(double{a}); };
constexpr auto asin = []<class T>(T a) -> T { return std::asin(double{a}); };
constexpr auto acos = []<class T>(T a) -> T { return std::acos(double{a}); };
constexpr auto atan = []<class T>(T a) -> T { return std::atan(double{a}); };
constexpr auto sinh = []<class T>(T a) -> T { return std::sinh(double{a}); };
constexpr auto cosh = []<class T>(T a) -> T { return std::cosh(double{a}); };
constexpr auto asinh = []<class T>(T a) -> T { return std::asinh(double{a}); };
constexpr auto acosh = []<class T>(T a) -> T { return std::acosh(double{a}); };
constexpr auto atanh = []<class T>(T a) -> T { return std::atanh(double{a}); };
constexpr auto log2 = []<class T>(T a) -> T { return std::log2(double{a}); };
constexpr auto erfc = []<class T>(T a) -> T { return std::erfc(double{a}); };
constexpr auto atan2 = []<class T>(T a, T b) -> T { return std::atan2(double{a}, double{b}); };
constexpr auto hypot = []<class T>(T a, T b) -> T { return std::hypot(double{a}, double{b}); };
constexpr auto lgamma = []<class T>(T a) -> T {
  int sign_of_gamma = 0;  // std::lgamma would write it to a global, from several threads.
  return ::lgamma_r(a, &sign_of_gamma);
};

/// Marks a function that takes whole vectors, because no compiler would vectorise it.
template <class Function>
struct OnVectors {
  Function function;
};
template <class Function>
OnVectors(Function) -> OnVectors<Function>;

constexpr OnVectors exp{[](auto x) { return math::exp(x); }};
constexpr OnVectors expm1{[](auto x) { return math::expm1(x); }};
constexpr OnVectors log{[](auto x) { return math::log(x); }};
constexpr OnVectors log1p{[](auto x) { return math::log1p(x); }};
constexpr OnVectors sin{[](auto x) { return math::sin(x); }};
constexpr OnVectors cos{[](auto x) { return math::cos(x); }};
constexpr OnVectors tanh{[](auto x) { return math::tanh(x); }};
constexpr OnVectors erf{[](auto x) { return math::erf(x); }};

}  // namespace weft::detail::cpu::WEFT_LEVEL::scalar
