#pragma once

#include <cstdint>

// Every scalar function that a back end implements, as X(name, arity, dtypes, result). Operands
// share one dtype, but for the condition of `select`. Integer arithmetic wraps around.
//   divide, remainder  On integers they round down, as in NumPy, and give 0 for a zero divisor.
//   minimum, maximum   NaN if either operand is.
//   chain              a * b, but 0 where a is 0, even if b is infinite or NaN.
//   absorb             a * b, but 0 where either is 0.
//   ldexp              a * 2^b for a whole number b, even where 2^b alone does not fit.
//   round              To the nearest whole number, and halves to the even one.
#define WEFT_DETAIL_SCALAR_FUNCTIONS(X) \
  X(negate, 1, numbers, same)           \
  X(abs, 1, numbers, same)              \
  X(sign, 1, numbers, same)             \
  X(floor, 1, floats, same)             \
  X(sqrt, 1, floats, same)              \
  X(exp, 1, floats, same)               \
  X(expm1, 1, floats, same)             \
  X(log, 1, floats, same)               \
  X(log1p, 1, floats, same)             \
  X(sin, 1, floats, same)               \
  X(cos, 1, floats, same)               \
  X(tanh, 1, floats, same)              \
  X(erf, 1, floats, same)               \
  X(add, 2, numbers, same)              \
  X(subtract, 2, numbers, same)         \
  X(multiply, 2, numbers, same)         \
  X(divide, 2, numbers, same)           \
  X(remainder, 2, numbers, same)        \
  X(pow, 2, floats, same)               \
  X(minimum, 2, all, same)              \
  X(maximum, 2, all, same)              \
  X(chain, 2, floats, same)             \
  X(absorb, 2, floats, same)            \
  X(equal, 2, all, boolean)             \
  X(not_equal, 2, all, boolean)         \
  X(less, 2, all, boolean)              \
  X(less_equal, 2, all, boolean)        \
  X(select, 3, all, same)               \
  X(ldexp, 2, floats, same)             \
  X(tan, 1, floats, same)               \
  X(asin, 1, floats, same)              \
  X(acos, 1, floats, same)              \
  X(atan, 1, floats, same)              \
  X(sinh, 1, floats, same)              \
  X(cosh, 1, floats, same)              \
  X(asinh, 1, floats, same)             \
  X(acosh, 1, floats, same)             \
  X(atanh, 1, floats, same)             \
  X(log2, 1, floats, same)              \
  X(erfc, 1, floats, same)              \
  X(lgamma, 1, floats, same)            \
  X(round, 1, floats, same)             \
  X(atan2, 2, floats, same)             \
  X(hypot, 2, floats, same)

namespace weft {

enum class ScalarFn : uint8_t {
#define WEFT_ENUMERATOR(name, arity, dtypes, result) name,
  WEFT_DETAIL_SCALAR_FUNCTIONS(WEFT_ENUMERATOR)
#undef WEFT_ENUMERATOR
};

}  // namespace weft
