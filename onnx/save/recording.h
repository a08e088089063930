#pragma once

#include <weft/graph/request.h>

namespace weft::detail::onnx {

/// The requests of one op for fixed inputs. Every buffer is row-major: first come the inputs', and
/// then one for each result of a request.
struct Recording {
  /// `wanted` is for a bundle.
  Recording(const Node& node, const ShapeContext& types, std::span<const size_t> wanted);

  std::vector<Request> requests;
  std::vector<Extents> buffers;
  std::vector<View> results;
};

}  // namespace weft::detail::onnx
