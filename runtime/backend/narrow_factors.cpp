#include <weft/graph/view_algebra.h>
#include <weft/runtime/backend/narrow_factors.h>

namespace weft::detail {

std::optional<View> NarrowFactors::behind(const View& wide) const {
  const std::vector<int>& writers = writers_[wide.buffer];
  if (wide.dtype != DType::f32 || writers.empty() || list_.buffers[wide.buffer].assembled)
    return std::nullopt;
  const Kernel& writer = list_.kernels[writers[0]];
  const std::optional<View> half = writer.is<Map>() ? widened_load(writer.after) : std::nullopt;
  return half ? compose(*half, wide) : std::nullopt;
}

}  // namespace weft::detail
