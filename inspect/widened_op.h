#pragma once

#include <weft/graph/op.h>

namespace weft::detail {

/// f64 for every float.
constexpr DType wide_dtype(DType dtype) { return is_float(dtype) ? DType::f64 : dtype; }

/// Of two dtypes, the float with fewer digits. Other dtypes count as exact.
DType coarser(DType a, DType b);

/// The op of `original` on `inputs`, whose floats are f64, as are all that it computes. The op
/// itself sees the dtypes that it was built for. So do its host callbacks, which therefore round:
/// when a plan is made, `callback_dtype` becomes the coarsest of theirs.
Node widened(const Node& original, const std::vector<Node>& inputs,
             std::shared_ptr<DType> callback_dtype);

}  // namespace weft::detail
