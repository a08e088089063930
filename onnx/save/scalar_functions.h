#pragma once

#include <weft/graph/scalar_fn.h>
#include <weft/onnx/save/emitter.h>

namespace weft::detail::onnx {

/// Throws for a function that ONNX lacks.
Value write_function(Emitter& emit, ScalarFn function, Values operands);

/// `compute(x)` in a dtype that ONNX's arithmetic takes: bytes and booleans become i32.
template <class Compute>
Value in_wide_dtype(Emitter& emit, const Value& x, const Compute& compute) {
  const bool is_narrow = x.dtype == DType::u8 || x.dtype == DType::boolean;
  return emit.cast(compute(is_narrow ? emit.cast(x, DType::i32) : emit.widened(x)), x.dtype);
}

}  // namespace weft::detail::onnx
