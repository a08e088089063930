#pragma once

#include <weft/graph/error.h>
#include <weft/graph/half.h>

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <string>
#include <type_traits>

namespace weft {

enum class DType : uint8_t { f16, bf16, f32, f64, i32, i64, u8, boolean };

constexpr bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }

constexpr bool is_float(DType dtype) {
  return is_half(dtype) || dtype == DType::f32 || dtype == DType::f64;
}

constexpr bool is_integer(DType dtype) { return !is_float(dtype) && dtype != DType::boolean; }

/// The dtype in which arithmetic on `dtype` is done: f32 for the half types, else itself.
constexpr DType arithmetic_dtype(DType dtype) { return is_half(dtype) ? DType::f32 : dtype; }

/// The dtype in which sums and products of `dtype` accumulate: f32, f64 or i64.
constexpr DType accumulator_dtype(DType dtype) {
  return is_float(dtype) ? arithmetic_dtype(dtype) : DType::i64;
}

/// Bytes per element.
int64_t size_of(DType dtype);

std::string to_string(DType dtype);
std::ostream& operator<<(std::ostream& out, DType dtype);

namespace detail {

/// An integer that is not a bool, which would otherwise pass for a size or an axis.
template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

template <class T>
concept Half = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

template <class T>
consteval DType dtype_for() {
  if constexpr (std::same_as<T, Float16>) return DType::f16;
  if constexpr (std::same_as<T, BFloat16>) return DType::bf16;
  if constexpr (std::same_as<T, float>) return DType::f32;
  if constexpr (std::same_as<T, double>) return DType::f64;
  if constexpr (std::signed_integral<T> && sizeof(T) == 4) return DType::i32;
  if constexpr (std::signed_integral<T> && sizeof(T) == 8) return DType::i64;
  if constexpr (std::same_as<T, uint8_t>) return DType::u8;
  if constexpr (std::same_as<T, bool>) return DType::boolean;
  throw Error("this C++ type is not the element type of any DType");
}

/// Calls `visit(T{})` with the element type of `dtype`.
template <class Visit>
decltype(auto) visit_dtype(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::f16: return visit(Float16{});
    case DType::bf16: return visit(BFloat16{});
    case DType::f32: return visit(float{});
    case DType::f64: return visit(double{});
    case DType::i32: return visit(int32_t{});
    case DType::i64: return visit(int64_t{});
    case DType::u8: return visit(uint8_t{});
    case DType::boolean: return visit(bool{});
  }
  throw Error("invalid DType");
}

/// Narrows so that a second rounding, to a half type, gives what one direct rounding would.
constexpr float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || value != value) return nearest;
  const bool overshot = value > 0 ? nearest > value : nearest < value;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - (overshot ? 1U : 0U)) | 1U);
}

/// The conversion behind `cast`. Floats saturate on their way to an integer, and NaN becomes 0.
template <class To, class From>
constexpr To convert(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else if constexpr (Half<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (Half<To> && !std::same_as<From, float>) {
    return To(round_to_odd(static_cast<double>(value)));
  } else if constexpr (Integer<To> && std::floating_point<From>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return value == value ? static_cast<To>(value) : To{0};
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace detail

/// The dtype whose elements are `T`.
template <class T>
inline constexpr DType dtype_of = detail::dtype_for<std::remove_cv_t<T>>();

}  // namespace weft
