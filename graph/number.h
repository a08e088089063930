#pragma once

#include <weft/graph/dtype.h>

#include <concepts>
#include <variant>

namespace weft {

/// Any C++ number, kept exactly until it meets a dtype.
class Number {
 public:
  template <std::floating_point T>
  constexpr Number(T value) : value_(static_cast<double>(value)) {}

  template <detail::Integer T>
  constexpr Number(T value) : value_(static_cast<int64_t>(value)) {
    if (value > 0 && static_cast<int64_t>(value) < 0) value_ = static_cast<double>(value);
  }

  template <std::same_as<bool> T>
  constexpr Number(T value) : value_(value) {}

  template <class T>
  T as() const {
    return std::visit([](auto value) { return detail::convert<T>(value); }, value_);
  }

  // These two are internal.
  /// The dtype that it takes when there is no node to take one from: f32, i64 or boolean.
  DType default_dtype() const;

  /// Throws if `dtype` is not a float and cannot hold the number exactly.
  void require_fits(DType dtype) const;

 private:
  std::variant<double, int64_t, bool> value_;
};

}  // namespace weft
