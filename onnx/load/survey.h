#pragma once

#include <weft/onnx/format/model.h>

namespace weft::detail::onnx {

/// Sorts the model's graphs, and refuses all that can be seen to be wrong without its weights. One
/// error lists every op that is not supported.
void survey(Model& model);

/// The version of the default domain in a function, or in the main graph if that is null.
int64_t default_opset(const Model& model, const LocalFunction* function);

}  // namespace weft::detail::onnx
