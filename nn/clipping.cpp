#include <weft/graph/format.h>
#include <weft/nn/clipping.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/reductions.h>

namespace weft {

using namespace detail;

Node global_norm(const std::vector<Node>& gradients, SourceLocation location) {
  return call("global_norm", location, [&] {
    DType dtype = DType::f32;
    for (size_t index = 0; index < gradients.size(); ++index) {
      const DType own = gradients[index].dtype();
      if (!is_float(own)) fail("gradients[{}] is {}, not a float", index, own);
      if (own == DType::f64) dtype = own;
    }
    Node total = full({}, 0, dtype);
    for (const Node& gradient : gradients) total += reduce_sum(square(cast(gradient, dtype)));
    // The derivative at zeros is 0, as that of `reduce_norm`.
    return where(total == 0, 0, sqrt(total));
  });
}

std::vector<Node> clip_by_global_norm(const std::vector<Node>& gradients, double max_norm,
                                      SourceLocation location) {
  return call("clip_by_global_norm", location, [&] {
    if (!(max_norm > 0)) fail("max_norm must be positive, not {}", max_norm);
    const Node scale = minimum(max_norm / (global_norm(gradients) + 1e-6), 1);
    const auto scaled = [&](const Node& wide) { return wide * cast(scale, wide.dtype()); };
    std::vector<Node> clipped;
    clipped.reserve(gradients.size());
    for (const Node& gradient : gradients) clipped.push_back(in_arithmetic_dtype(gradient, scaled));
    return clipped;
  });
}

}  // namespace weft
