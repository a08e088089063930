#pragma once

#include <weft/graph/dtype.h>

namespace weft::detail::onnx {

/// From ONNX's number for an element type. Throws, with its name, for one that Weft lacks.
DType dtype_for_type(int64_t type);
int64_t type_for_dtype(DType dtype);

}  // namespace weft::detail::onnx
