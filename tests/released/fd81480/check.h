// The checks that the programs share. They compile faster than GoogleTest's.
#pragma once

#include <weft/graph/error.h>
#include <weft/graph/leaves.h>
#include <weft/runtime/executor.h>

#include <cmath>
#include <initializer_list>
#include <string>

#define CHECK(...) \
  released::record(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

#define CHECK_THROWS(...)                                                       \
  try {                                                                         \
    static_cast<void>(__VA_ARGS__);                                             \
    released::record(false, "no error from " #__VA_ARGS__, __FILE__, __LINE__); \
  } catch (const weft::Error& error) {                                          \
    CHECK(*error.what() != '\0');                                               \
  }

// In a namespace, the programs' own names hide any that a later Weft adds.
namespace released {

using namespace weft;

using Numbers = std::initializer_list<double>;

constexpr DType kBool = DType::boolean;
constexpr DType kF32 = DType::f32;
constexpr DType kF64 = DType::f64;
constexpr DType kI64 = DType::i64;
constexpr SourceLocation kHere = SourceLocation::here();

void record(bool passed, const char* what, const char* file, int line);

inline bool is_near(double actual, double expected) {
  return std::abs(actual - expected) <= 1e-5 + 1e-4 * std::abs(expected);
}

inline bool mentions(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

inline Tensor tensor_with(const Shape& shape, Numbers values, DType dtype = DType::f32) {
  return Tensor::borrow(shape, values).astype(dtype);
}

inline Node node_with(const Shape& shape, Numbers values, DType dtype = DType::f32) {
  return constant(tensor_with(shape, values, dtype));
}

inline void expect_values(const Tensor& actual, const Shape& shape, Numbers values,
                          DType dtype = DType::f32, SourceLocation at = SourceLocation::here()) {
  bool same = actual.dtype() == dtype && actual.shape() == shape &&
              actual.size() == static_cast<int64_t>(values.size());
  const Tensor wide = actual.astype(DType::f64);
  for (size_t i = 0; same && i < values.size(); ++i) {
    same = is_near(wide.data<double>()[i], values.begin()[i]);
  }
  const std::string seen =
      "got " + to_string(actual.dtype()) + to_string(actual.shape()) + " " + to_string(actual);
  record(same, seen.c_str(), at.file, at.line);
}

inline void expect_values(const Node& actual, const Shape& shape, Numbers values,
                          DType dtype = DType::f32, SourceLocation at = SourceLocation::here()) {
  expect_values(evaluate(actual), shape, values, dtype, at);
}

}  // namespace released
