// Writes any op, users' own included, from the kernels that it asks for.
#pragma once

#include <weft/onnx/save/graph_writer.h>

namespace weft::detail::onnx {

/// The result of `node` or, if that is a bundle, those that are wanted.
Values write_kernels(GraphWriter& writer, const Node& node, const std::vector<size_t>& wanted = {});

/// The result of an op that is described as pointwise. ONNX broadcasts its inputs as Weft does.
Value write_pointwise(GraphWriter& writer, const Node& node);

}  // namespace weft::detail::onnx
