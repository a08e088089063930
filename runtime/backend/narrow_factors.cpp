#include <weft/graph/view_algebra.h>
#include <weft/runtime/backend/narrow_factors.h>

namespace weft::detail {

std::optional<View> NarrowFactors::behind(const View& wide) const {
  const std::vector<int>& writers = writers_[wide.buffer];
  if (wide.dtype != DType::f32 || writers.empty() || list_.buffers[wide.buffer].assembled)
    return std::nullopt;
  const Kernel& writer = list_.kernels[writers[0]];
  const Stage& stage = writer.after;
  const bool widens = writer.is<Map>() && stage.code.size() == 2 && stage.loads.size() == 1 &&
                      stage.code[1].kind == Instruction::Kind::cast &&
                      is_half(stage.loads[0].dtype);
  return widens ? compose(stage.loads[0], wide) : std::nullopt;
}

}  // namespace weft::detail
