#pragma once

#include <weft/onnx/format/model.h>

namespace weft::detail::onnx {

/// All but the elements of the tensors, which stay in `bytes`.
Model parse_model(std::string_view bytes);

}  // namespace weft::detail::onnx
