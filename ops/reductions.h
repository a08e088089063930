// Each reduction is called as `f(x)`, `f(x, options)`, `f(x, axes)` or `f(x, axes, options)`.
// Without axes it reduces all of them; with `{}` it reduces none.
#pragma once

#include <weft/ops/arguments.h>

#include <optional>

namespace weft {

struct ReduceOptions {
  KeepDims keepdims = false;
  /// One more element for each result. Not for mean, var and std.
  std::optional<Number> initial = {};
  /// The dtype of the result, to which `x` is cast first.
  std::optional<DType> dtype = {};
};

struct VarianceOptions {
  KeepDims keepdims = false;
  std::optional<Number> initial = {};
  std::optional<DType> dtype = {};
  /// The divisor is the number of elements less this.
  Number ddof = 0;
};

struct NormOptions {
  KeepDims keepdims = false;
  std::optional<Number> initial = {};
  std::optional<DType> dtype = {};
  /// The p of a vector's p-norm. Infinity gives the largest magnitude, and 0 counts non-zeros.
  Number ord = 2;
};

struct ArgOptions {
  KeepDims keepdims = false;
};

// GCC 12 lets `{.keepdims = true}` and `{.ddof = 1}` match any type that their values convert to.
// So axes refuse bool, and `f(x, axes)` is a template, which loses a tie against `f(x, options)`.
// NOLINTBEGIN(bugprone-macro-parentheses): `Options` is a type.
#define WEFT_REDUCTION(function, Options)                                    \
  Node function(const Operand& x, const Axes& axes, const Options& options); \
  template <class = void>                                                    \
  Node function(const Operand& x, const Axes& axes) {                        \
    return function(x, axes, Options{});                                     \
  }                                                                          \
  inline Node function(const Operand& x, std::initializer_list<Size> axes,   \
                       const Options& options = {}) {                        \
    return function(x, Axes(axes), options);                                 \
  }                                                                          \
  inline Node function(const Operand& x, const Options& options = {}) {      \
    return function(x, Axes::all(), options);                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

// Integers and booleans give i64.
WEFT_REDUCTION(reduce_sum, ReduceOptions)
WEFT_REDUCTION(reduce_prod, ReduceOptions)

// NaN if any element is. Equal extremes share the gradient. Empty axes need `initial`.
WEFT_REDUCTION(reduce_max, ReduceOptions)
WEFT_REDUCTION(reduce_min, ReduceOptions)

WEFT_REDUCTION(reduce_any, ReduceOptions)
WEFT_REDUCTION(reduce_all, ReduceOptions)

// Integers and booleans give f64.
WEFT_REDUCTION(reduce_mean, ReduceOptions)
WEFT_REDUCTION(reduce_var, VarianceOptions)
WEFT_REDUCTION(reduce_std, VarianceOptions)
WEFT_REDUCTION(reduce_norm, NormOptions)
WEFT_REDUCTION(reduce_logsumexp, ReduceOptions)

// The i64 position of the first extreme or NaN, counted in row-major order over the reduced axes.
WEFT_REDUCTION(argmax, ArgOptions)
WEFT_REDUCTION(argmin, ArgOptions)

#undef WEFT_REDUCTION

}  // namespace weft
