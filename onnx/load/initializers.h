#pragma once

#include <weft/onnx.h>
#include <weft/onnx/format/model.h>

namespace weft::detail::onnx {

/// Gives each tensor of `model`, whose weights have been read, its variable or its constant.
void make_leaves(Model& model, const OnnxOptions& options);

}  // namespace weft::detail::onnx
